//! The disk cache: one file for each value, named by the hash of everything that the value depends on.
//!
//! It takes no locks. A file appears by renaming, and starts with a checksum of its key and contents, so whatever
//! another process, a crash or a full disk leaves behind is at worst a miss.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Tells this build of the driver from every other.
const BUILD: [&str; 2] = [env!("CLVK_SOURCE_HASH"), spirv_lowering::LIBRARY_HASH];

/// Sizes are counted in blocks, as a file system stores them.
const BLOCK_BYTES: u64 = 4096;

/// A file that grows by one byte for each block stored. Its length tells every process the cache's size without a
/// walk through the folder.
const LEDGER: &str = "ledger";

const ENTRY_SUFFIX: &str = ".clvk";

static CACHE: LazyLock<Option<Cache>> = LazyLock::new(Cache::from_settings);

/// The hash of a value's inputs and of this build of the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Key([u8; 32]);

impl Key {
    /// `kind` keeps values of different types apart.
    pub fn new(kind: &str, inputs: &impl Serialize) -> Self {
        Self(blake3::hash(&postcard::to_stdvec(&(BUILD, kind, inputs)).expect("plain data always serialises")).into())
    }
}

pub fn load<T: DeserializeOwned>(key: &Key) -> Option<T> {
    postcard::from_bytes(&Cache::get()?.read(key)?).ok()
}

/// A value that cannot be stored is dropped.
pub fn store<T: Serialize>(key: &Key, value: &T) {
    if let Some(cache) = Cache::get()
        && let Err(error) =
            postcard::to_stdvec(value).map_err(io::Error::other).and_then(|bytes| cache.write(key, &bytes))
    {
        log::info!("cannot write to the cache in {}: {error}", cache.dir.display());
    }
}

pub(super) fn load_or_make<T: Serialize + DeserializeOwned, E>(
    key: &Key,
    make: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    load(key).map_or_else(|| make().inspect(|value| store(key, value)), Ok)
}

#[derive(Debug)]
pub struct Cache {
    pub dir: PathBuf,
    pub limit_bytes: u64,
}

struct StoredFile {
    used: SystemTime,
    blocks: u64,
    path: PathBuf,
}

impl Cache {
    /// `None` when the cache is switched off or has no folder.
    pub fn get() -> Option<&'static Self> {
        CACHE.as_ref()
    }

    fn from_settings() -> Option<Self> {
        let settings = Some(crate::settings::get()).filter(|settings| settings.cache)?;
        let dir = settings.cache_dir.clone().or_else(|| Some(os::places::cache_folder()?.join("clvk-rs")))?;
        Some(Self { dir: std::path::absolute(dir).ok()?, limit_bytes: u64::from(settings.cache_mib) << 20 })
    }

    /// The number of entries, and the bytes that they take.
    pub fn usage(&self) -> io::Result<(usize, u64)> {
        let files = self.files()?;
        Ok((files.len(), files.iter().map(|file| file.blocks).sum::<u64>() * BLOCK_BYTES))
    }

    pub fn clear(&self) -> io::Result<()> {
        self.shrink_to(0)
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.dir.join(format!("{}{ENTRY_SUFFIX}", blake3::Hash::from(key.0)))
    }

    fn read(&self, key: &Key) -> Option<Vec<u8>> {
        let path = self.path(key);
        let mut file = File::open(&path).ok()?;
        let (mut checksum, mut contents) = ([0; 32], Vec::new());
        file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut contents)).ok()?;
        // Marks the entry as recently used. A read-only cache still answers.
        let _ = File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        (blake3::keyed_hash(&key.0, &contents) == checksum).then_some(contents)
    }

    fn write(&self, key: &Key, contents: &[u8]) -> io::Result<()> {
        let blocks = (contents.len() as u64 + 32).div_ceil(BLOCK_BYTES);
        let limit = self.limit_bytes / BLOCK_BYTES;
        if blocks > limit / 2 {
            return Ok(());
        }
        fs::create_dir_all(&self.dir)?;
        let mut ledger = self.ledger()?;
        if ledger.seek(io::SeekFrom::End(0))? + blocks > limit {
            // Going well below the limit makes these walks rare.
            self.shrink_to(limit / 4 * 3 - blocks.min(limit / 4 * 3))?;
        }
        // Counted first, so that the remains of an interrupted write are counted too.
        ledger.write_all(&vec![0; blocks as usize])?;

        let mut file = tempfile::Builder::new().suffix(ENTRY_SUFFIX).tempfile_in(&self.dir)?;
        file.write_all(blake3::keyed_hash(&key.0, contents).as_bytes())?;
        file.write_all(contents)?;
        file.persist(self.path(key))?;
        Ok(())
    }

    fn ledger(&self) -> io::Result<File> {
        File::options().append(true).create(true).open(self.dir.join(LEDGER))
    }

    /// Removes the entries that have gone unused for longest, and sets the ledger right.
    fn shrink_to(&self, blocks: u64) -> io::Result<()> {
        let mut files = self.files()?;
        files.sort_by_key(|file| file.used);
        let mut total: u64 = files.iter().map(|file| file.blocks).sum();
        for file in &files {
            if total <= blocks {
                break;
            }
            ignore_missing(fs::remove_file(&file.path))?;
            total -= file.blocks;
        }
        // Not every system lets a file that is open for appending be shortened.
        let ledger = File::options().write(true).create(true).truncate(false).open(self.dir.join(LEDGER));
        ignore_missing(ledger.and_then(|ledger| ledger.set_len(total)))
    }

    /// The user may point the cache at any folder, so only files with its own suffix count.
    fn files(&self) -> io::Result<Vec<StoredFile>> {
        let entries = match fs::read_dir(&self.dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let paths = entries.flatten().map(|entry| entry.path());
        Ok(paths
            .filter(|path| path.as_os_str().as_encoded_bytes().ends_with(ENTRY_SUFFIX.as_bytes()))
            .filter_map(|path| describe(&path))
            .collect())
    }
}

fn describe(path: &Path) -> Option<StoredFile> {
    let file = path.metadata().ok().filter(fs::Metadata::is_file)?;
    Some(StoredFile {
        used: file.modified().ok()?,
        blocks: file.len().div_ceil(BLOCK_BYTES).max(1),
        path: path.to_owned(),
    })
}

fn ignore_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache_in(dir: &Path, blocks: u64) -> Cache {
        Cache { dir: dir.to_owned(), limit_bytes: blocks * BLOCK_BYTES }
    }

    #[test]
    fn damage_is_a_miss() {
        let dir = tempfile::tempdir().unwrap();
        let cache = cache_in(dir.path(), 100);
        let (key, other) = (Key::new("test", &1), Key::new("test", &2));
        cache.write(&key, b"value").unwrap();
        assert_eq!(cache.read(&key).unwrap(), b"value");

        let good = fs::read(cache.path(&key)).unwrap();
        fs::write(cache.path(&other), &good).unwrap();
        assert_eq!(cache.read(&other), None);
        for at in 0..good.len() {
            let mut flipped = good.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped[..], &good[..at]] {
                fs::write(cache.path(&key), damaged).unwrap();
                assert_eq!(cache.read(&key), None);
            }
        }
    }

    #[test]
    fn stays_under_its_limit_and_keeps_what_is_used() {
        let dir = tempfile::tempdir().unwrap();
        let cache = cache_in(dir.path(), 40);
        let foreign = dir.path().join("notes.txt");
        fs::write(&foreign, "mine").unwrap();
        let favourite = Key::new("favourite", &());
        cache.write(&favourite, b"often").unwrap();
        for index in 0..200_usize {
            cache.write(&Key::new("test", &index), &vec![7; index * 97 % 12_000]).unwrap();
            assert!(cache.usage().unwrap().1 <= cache.limit_bytes);
            assert!(cache.read(&favourite).is_some());
        }
        cache.clear().unwrap();
        assert_eq!(cache.usage().unwrap(), (0, 0));
        assert!(foreign.exists());
    }
}
