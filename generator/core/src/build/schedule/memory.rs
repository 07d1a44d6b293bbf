//! Finds how much memory new processes can have.

use std::fs;
use std::path::Path;

/// The names under which one version of cgroups gives a group's limits, its use, and the part of
/// that use which is page cache.
struct CgroupFiles {
    limits: &'static [&'static str],
    used: &'static str,
    cached: [&'static str; 2],
}

const V1: CgroupFiles = CgroupFiles {
    limits: &["memory.limit_in_bytes"],
    used: "memory.usage_in_bytes",
    cached: ["total_inactive_file", "total_active_file"],
};
const V2: CgroupFiles = CgroupFiles {
    limits: &["memory.max", "memory.high"],
    used: "memory.current",
    cached: ["inactive_file", "active_file"],
};

/// Returns the least that the machine, or any cgroup above this process, has left.
pub fn available() -> Option<u64> {
    available_under(Path::new("/"))
}

fn available_under(root: &Path) -> Option<u64> {
    let read = |file: &str| fs::read_to_string(root.join(file)).unwrap_or_default();
    let mut amounts =
        Vec::from_iter(field(&read("proc/meminfo"), "MemAvailable:").map(|k| k << 10));
    for line in read("proc/self/cgroup").lines() {
        let (mount, files, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", &V2, group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", &V1, group),
            _ => continue,
        };
        // A container may see its own group at the top, so levels that are missing do not matter.
        let levels = Path::new(group.trim_start_matches('/')).ancestors();
        amounts.extend(levels.filter_map(|level| left_in(&root.join(mount).join(level), files)));
    }
    amounts.into_iter().min()
}

fn left_in(group: &Path, files: &CgroupFiles) -> Option<u64> {
    let number = |file: &str| fs::read_to_string(group.join(file)).ok()?.trim().parse::<u64>().ok();
    let limit = files.limits.iter().filter_map(|file| number(file)).min()?;
    let statistics = fs::read_to_string(group.join("memory.stat")).unwrap_or_default();
    let cached: u64 = files.cached.iter().filter_map(|name| field(&statistics, name)).sum();
    Some(limit.saturating_sub(number(files.used).unwrap_or(0).saturating_sub(cached)))
}

fn field(text: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next()? == name).then(|| words.next()?.parse().ok())?)
}

#[cfg(test)]
mod tests {
    fn available(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        let machine = ("proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   8 kB\n");
        for (path, text) in files.iter().chain([&machine]) {
            crate::system::write_with_parents(&root.path().join(path), text.as_bytes()).unwrap();
        }
        super::available_under(root.path())
    }

    #[test]
    fn the_tightest_group_on_the_way_up_decides() {
        let files = [
            ("proc/self/cgroup", "0::/ci/job\n"),
            ("sys/fs/cgroup/ci/job/memory.max", "max\n"),
            ("sys/fs/cgroup/ci/memory.max", "6000\n"),
            ("sys/fs/cgroup/ci/memory.high", "5000\n"),
            ("sys/fs/cgroup/ci/memory.current", "3000\n"),
            ("sys/fs/cgroup/ci/memory.stat", "anon 2300\ninactive_file 500\nactive_file 200\n"),
        ];
        assert_eq!(available(&files), Some(2700));
        assert_eq!(available(&files[..2]), Some(8192));
    }

    #[test]
    fn a_container_on_version_1_finds_its_group_at_the_top() {
        let files = [
            ("proc/self/cgroup", "5:cpu:/x\n4:memory:/docker/abc\n0::/\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "1500\n"),
            ("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500\n"),
        ];
        assert_eq!(available(&files), Some(3000));
    }

    #[test]
    fn this_machine_has_some() {
        assert!(super::available().unwrap() > 1 << 20);
    }
}
