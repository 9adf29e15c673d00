//! The disk cache of compiled programs and pipelines. No failure here is more than a miss.
//!
//! An entry is one file, named by its key, that opens with a checksum of the key and the contents. It appears by
//! rename, so processes share the directory without a lock, and one that is killed leaves no half of an entry.
//! The ledger file grows by a byte for each block written. When its length says that the cache is full, the entries
//! longest unused are removed, and the ledger is set to what remains.

use crate::{settings, sys};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::{sync::LazyLock, time::SystemTime};

const DEFAULT_MB: u64 = 1024;
const BLOCK_BYTES: u64 = 4096;
const LEDGER: &str = "vulcl-ledger";
/// The directory may be one that the user keeps other things in: only files with this prefix are ever removed.
const PREFIX: &str = "vulcl-entry-";

pub type Key = blake3::Hash;

static CACHE: LazyLock<Option<Cache>> = LazyLock::new(|| {
    let settings = settings::get();
    let blocks = settings.cache_mb.unwrap_or(DEFAULT_MB).saturating_mul((1 << 20) / BLOCK_BYTES);
    let directory = settings.cache_dir.clone().or_else(|| {
        let base = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        Some(base.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("vulcl"))
    })?;
    (blocks > 0).then_some(Cache { directory: std::path::absolute(directory).ok()?, blocks })
});

/// A key for everything that a result depends on.
pub fn key(parts: &impl serde::Serialize) -> Key {
    // A hasher is several times faster on one slice than on the few bytes at a time that postcard would give it.
    blake3::hash(&postcard::to_extend(parts, Vec::with_capacity(1024)).expect("a vector takes any bytes"))
}

pub fn folder() -> Option<&'static Path> {
    Some(&CACHE.as_ref()?.directory)
}

pub fn load(key: &Key) -> Option<Vec<u8>> {
    CACHE.as_ref()?.load(key)
}

pub fn store(key: &Key, contents: &[u8]) {
    if let Some(cache) = &*CACHE
        && let Err(why) = cache.store(key, contents)
    {
        tracing::info!("can't write to the cache in {:?}: {why}", cache.directory);
    }
}

struct Cache {
    directory: PathBuf,
    blocks: u64,
}

impl Cache {
    fn path(&self, key: &Key) -> PathBuf {
        self.directory.join(format!("{PREFIX}{key}"))
    }

    fn load(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key)).ok()?;
        // Knowing the length saves the system calls by which `read_to_end` would find it.
        let length = usize::try_from(file.metadata().ok()?.len()).ok()?.checked_sub(blake3::OUT_LEN)?;
        let (mut checksum, mut contents) = ([0; blake3::OUT_LEN], Vec::new());
        // The caller decodes the entry, which takes as much memory again.
        crate::sys::headroom::ensure_for_copies(length, 2).ok()?;
        contents.try_reserve_exact(length).ok()?;
        contents.resize(length, 0);
        file.read_exact(&mut checksum).and_then(|()| file.read_exact(&mut contents)).ok()?;
        let _ = file.set_modified(SystemTime::now());
        (blake3::keyed_hash(key.as_bytes(), &contents) == checksum).then_some(contents)
    }

    fn store(&self, key: &Key, contents: &[u8]) -> io::Result<()> {
        let blocks = ((blake3::OUT_LEN + contents.len()) as u64).div_ceil(BLOCK_BYTES);
        if blocks > self.blocks {
            return Err(io::Error::other("the entry is larger than VULCL_CACHE_MB"));
        }
        sys::file::create_private_directory(&self.directory)?;
        // The entry is counted before it is written, so that what a killed writer leaves is counted too.
        let mut ledger = OpenOptions::new().create(true).append(true).open(self.directory.join(LEDGER))?;
        ledger.write_all(&vec![0; blocks as usize])?;
        if ledger.metadata()?.len() > self.blocks {
            // Freeing a quarter makes the next scan a long way off.
            ledger.set_len(self.trim_to((self.blocks - self.blocks / 4).saturating_sub(blocks))? + blocks)?;
        }
        let mut file = tempfile::Builder::new().prefix(PREFIX).tempfile_in(&self.directory)?;
        file.write_all(blake3::keyed_hash(key.as_bytes(), contents).as_bytes())?;
        file.write_all(contents)?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Removes the entries longest unused until the rest fit the limit, and gives the blocks that remain.
    fn trim_to(&self, limit: u64) -> io::Result<u64> {
        let mut entries: Vec<_> = fs::read_dir(&self.directory)?
            .filter_map(|entry| {
                let entry = entry.ok().filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX))?;
                let file = entry.metadata().ok()?;
                Some((file.modified().ok()?, file.len().div_ceil(BLOCK_BYTES), entry.path()))
            })
            .collect();
        entries.sort_unstable();
        let mut total: u64 = entries.iter().map(|(_, blocks, _)| blocks).sum();
        for (_, blocks, path) in entries {
            if total <= limit {
                break;
            }
            // Another process may be trimming too.
            let _ = fs::remove_file(path);
            total -= blocks;
        }
        Ok(total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(blocks: u64) -> (tempfile::TempDir, Cache) {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache { directory: directory.path().join("made/on/demand"), blocks };
        (directory, cache)
    }

    fn entry_count(cache: &Cache) -> usize {
        let names = fs::read_dir(&cache.directory).unwrap().map(|entry| entry.unwrap().file_name());
        names.filter(|name| name.to_string_lossy().starts_with(PREFIX)).count()
    }

    #[test]
    fn a_damaged_cut_or_misplaced_entry_is_a_miss() {
        let (_directory, cache) = cache(8);
        cache.store(&key(&1), b"contents").unwrap();
        assert_eq!(cache.load(&key(&1)).unwrap(), b"contents");
        let whole = fs::read(cache.path(&key(&1))).unwrap();
        fs::write(cache.path(&key(&2)), &whole).unwrap();
        assert_eq!(cache.load(&key(&2)), None);
        for position in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[position] ^= 1;
            for bytes in [&damaged, &whole[..position]] {
                fs::write(cache.path(&key(&1)), bytes).unwrap();
                assert_eq!(cache.load(&key(&1)), None);
            }
        }
    }

    #[test]
    fn a_full_cache_drops_what_was_longest_unused_and_nothing_of_the_users() {
        let (_directory, cache) = cache(8);
        cache.store(&key(&0), b"in use").unwrap();
        fs::write(cache.directory.join("notes.txt"), "mine").unwrap();
        for number in 1..50 {
            assert!(cache.load(&key(&0)).is_some());
            cache.store(&key(&number), b"used once").unwrap();
            // File times are coarser than this loop.
            let long_ago = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(number as u64);
            File::open(cache.path(&key(&number))).unwrap().set_modified(long_ago).unwrap();
            assert!(entry_count(&cache) <= 8);
        }
        assert!(cache.load(&key(&1)).is_none() && cache.load(&key(&49)).is_some());
        assert!(cache.directory.join("notes.txt").exists());
        assert!(cache.store(&key(&0), &[0; 8 * BLOCK_BYTES as usize]).is_err());
    }

    #[test]
    fn readers_beside_writers_see_whole_entries() {
        let (_directory, cache) = cache(16);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for number in (0..20u8).cycle().take(200) {
                        let _ = cache.store(&key(&number), &[number; 5000]);
                        assert!(cache.load(&key(&number)).is_none_or(|contents| contents == [number; 5000]));
                    }
                });
            }
        });
        assert!((1..=16).contains(&entry_count(&cache)));
    }
}
