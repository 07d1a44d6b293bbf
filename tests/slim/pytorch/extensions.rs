//! Slims other projects' wheels from PyPI, installs them, and runs their kernels.

use std::path::Path;
use std::process::Command;

use test_support::{expect_exit, root};

use crate::packages::{install, members};
use crate::{bytes, slim};

#[test]
#[ignore = "needs a Hopper GPU and PyTorch 2.11, and downloads 60 MB"]
fn gpu_other_projects_wheels_install_and_give_the_same_bits() {
    for requirement in ["torchvision==0.26.0", "torchaudio==2.11.0", "bitsandbytes==0.51.0"] {
        let (name, folder) = (requirement.split('=').next().unwrap(), tempfile::tempdir().unwrap());
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "download", "--no-deps", "--only-binary=:all:", requirement]);
        expect_exit(0, pip.current_dir(&folder));
        let wheel = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
        let copy = folder.path().join("slim").join(wheel.file_name().unwrap());
        slim(&wheel, &copy, &["--arch=sm_90", "--strip", "--compress=balance"]);
        println!("{name}: {} bytes, from {}", bytes(&copy), bytes(&wheel));
        assert!(bytes(&copy) < bytes(&wheel) && members(&copy) == members(&wheel));

        let [before, after] = [wheel, copy].map(|wheel| {
            let site = wheel.with_file_name("site");
            install(&wheel, &site);
            let mut python = Command::new("python3");
            python.arg("-B").arg(root().join("tests/slim/pytorch/extensions.py")).arg(name);
            let printed = expect_exit(0, python.env("PYTHONPATH", &site)).json();
            assert!(Path::new(printed["file"].as_str().unwrap()).starts_with(site), "{printed}");
            printed["digest"].clone()
        });
        assert_eq!(after, before, "{name}");
    }
}
