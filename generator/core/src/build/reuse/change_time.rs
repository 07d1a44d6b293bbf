//! Tells whether a file has changed since a build began.
//!
//! It goes by the time of the last change of status, which no program can set back.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::error::{IoContext, Result};

/// A file server's clock may be this far ahead. Later times come from a clock that is just wrong.
const SKEW: Duration = Duration::from_secs(600);
/// A file system that stores no fractions of a second may round times by this much.
const COARSEST: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Age {
    Old,
    Unknown,
    New,
}

pub struct Clock<'a> {
    root: &'a Path,
    started: SystemTime,
}

impl<'a> Clock<'a> {
    /// Takes the start time from a new file, as the clock that stamps files lags the system's.
    pub fn start(root: &'a Path) -> Result<Self> {
        let marker = tempfile::tempfile_in(root).and_then(|file| file.metadata());
        Ok(Clock { root, started: changed(&marker.cannot("write in", root)?) })
    }

    /// A file also counts as new if a link or a folder on the way to it was replaced.
    pub fn age(&self, path: &Path) -> Age {
        let Ok(file) = fs::metadata(self.root.join(path)) else { return Age::Unknown };
        let steps = path.ancestors().filter(|step| step.file_name().is_some()).flat_map(|step| {
            let is_scratch_link = step.is_relative() && step.components().count() <= 2;
            let step = self.root.join(step);
            let link = fs::symlink_metadata(&step).ok().filter(|it| it.is_symlink());
            // A change to a folder's entries sets its ctime and mtime, but a rename only its ctime.
            let is_moved = |it: &Metadata| it.is_dir() && it.modified().ok() != Some(changed(it));
            [link.filter(|_| !is_scratch_link), fs::metadata(&step).ok().filter(is_moved)]
        });
        steps.flatten().map(|step| self.age_of(&step)).fold(self.age_of(&file), Age::max)
    }

    fn age_of(&self, file: &Metadata) -> Age {
        let (changed, now) = (changed(file), SystemTime::now());
        let slack = if file.ctime_nsec() == 0 { COARSEST } else { Duration::ZERO };
        if changed + slack < self.started || changed > now + SKEW {
            Age::Old
        } else if (self.started..=now).contains(&changed) {
            Age::New
        } else {
            Age::Unknown
        }
    }
}

fn changed(file: &Metadata) -> SystemTime {
    let seconds = file.ctime().try_into().unwrap_or(0);
    SystemTime::UNIX_EPOCH + Duration::new(seconds, file.ctime_nsec() as u32)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_way_of_replacing_a_file_goes_unseen() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        for file in ["same", "backdated", "moved", "spare", "a/file", "b/file"] {
            crate::system::write_with_parents(&at(file), b"").unwrap();
        }
        symlink("spare", at("link")).unwrap();
        std::thread::sleep(Duration::from_millis(30));
        let clock = Clock::start(folder.path()).unwrap();

        fs::File::create(at("backdated")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        fs::rename(at("spare"), at("moved")).unwrap();
        fs::rename(at("a"), at("away")).and_then(|()| fs::rename(at("b"), at("a"))).unwrap();
        fs::remove_file(at("link")).and_then(|()| symlink("same", at("link"))).unwrap();
        for file in ["backdated", "moved", "a/file", "link"] {
            assert_eq!(clock.age(&at(file)), Age::New, "{file}");
        }
        assert_eq!([clock.age(&at("same")), clock.age(&at("gone"))], [Age::Old, Age::Unknown]);
    }
}
