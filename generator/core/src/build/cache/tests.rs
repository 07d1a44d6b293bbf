use super::*;

fn cache(limit: u64) -> (tempfile::TempDir, Cache) {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::new(Some(folder.path().to_owned()), limit);
    (folder, cache)
}

fn key(number: usize) -> Digest {
    digest::of_value(&number)
}

fn get(cache: &Cache, number: usize) -> Option<Vec<u8>> {
    cache.find(&key(number), |content| Some(content.to_vec()))
}

#[test]
fn the_least_recently_used_go_first() {
    let entry = 100 + digest::LENGTH as u64;
    let (_folder, cache) = cache(3 * entry);
    (0..5).for_each(|number| cache.store(&key(number), b"", &[number as u8; 100]));
    assert_eq!(get(&cache, 0), Some(vec![0; 100]));
    assert_eq!(cache.finish(), None);
    let kept: Vec<_> = (0..5).filter(|&number| get(&cache, number).is_some()).collect();
    assert_eq!(kept, [0, 3, 4]);
    assert_eq!(cache.usage().unwrap(), CacheSize { entries: 3, bytes: 3 * entry });
}

#[test]
fn a_key_keeps_its_latest_variants() {
    let (_folder, cache) = cache(1 << 20);
    (0..10).for_each(|variant| cache.store(&key(0), &[variant], &[variant]));
    let has = |variant: &u8| cache.find(&key(0), |it| (it == [*variant]).then_some(())).is_some();
    assert_eq!((0..10).filter(has).collect::<Vec<_>>(), [2, 3, 4, 5, 6, 7, 8, 9]);
}

#[test]
fn any_damage_is_a_miss_that_storing_mends() {
    let (_folder, cache) = cache(1 << 20);
    cache.store(&key(0), b"", b"content");
    cache.store(&key(1), b"", b"another");
    let path = &cache.variants(&key(0))[0];
    let whole = fs::read(path).unwrap();
    let mut damaged = vec![fs::read(&cache.variants(&key(1))[0]).unwrap()];
    for index in 0..whole.len() {
        damaged.push(whole[..index].to_vec());
        damaged.push([&whole[..index], &[whole[index] ^ 1], &whole[index + 1..]].concat());
    }
    for bytes in damaged {
        fs::write(path, bytes).unwrap();
        assert_eq!(get(&cache, 0), None);
    }
    cache.store(&key(0), b"", b"content");
    assert_eq!(get(&cache, 0).unwrap(), b"content");
}

#[test]
fn clearing_spares_other_files_and_entries_being_written() {
    let (folder, cache) = cache(1 << 20);
    cache.store(&key(0), b"", b"content");
    let shard = cache.shard(&key(0)).unwrap();
    let spared = [folder.path().join("mine"), shard.join("mine"), shard.join("partial-fresh")];
    spared.iter().for_each(|path| fs::write(path, "text").unwrap());
    let abandoned = shard.join("partial-old");
    File::create(&abandoned).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(cache.trim(0).unwrap().entries, 1);
    assert!(spared.iter().all(|path| path.exists()) && !abandoned.exists());
    assert_eq!(get(&cache, 0), None);
}

#[test]
fn a_size_of_zero_neither_reads_nor_writes() {
    let (_folder, cache) = cache(1 << 20);
    cache.store(&key(0), b"", b"content");
    let off = Cache::new(cache.folder.clone(), 0);
    off.store(&key(1), b"", b"content");
    assert_eq!((get(&off, 0), off.finish()), (None, None));
    assert_eq!(cache.usage().unwrap().entries, 1);
}

#[test]
fn a_folder_that_cannot_be_written_gives_a_warning_or_way_to_another() {
    let cache = Cache::new(Some("/proc/cache".into()), 1 << 20);
    cache.store(&key(0), b"", b"content");
    assert!(cache.finish().unwrap().contains("cannot write in /proc/cache"));
    assert_eq!(cache.or_in("/other".into()).folder.unwrap(), Path::new("/other"));
}
