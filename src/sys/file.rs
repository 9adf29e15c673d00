//! What the driver needs of files and paths beyond the portable part of `std::fs`.

use memmap2::MmapOptions;
use rustix::fs::FlockOperation;
use std::ffi::{CStr, OsStr};
use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::{io, os::unix::ffi::OsStrExt};

pub use memmap2::MmapMut;

/// Paths and options are bytes, which needn't be UTF-8.
pub fn os_str(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

/// Makes a directory, and any above it, that only the user can enter.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// The library that holds this code, or the executable where a Rust program links the crate.
pub fn own_file() -> PathBuf {
    // SAFETY: a zeroed `Dl_info` is valid, and `dladdr` fills in names that last while their object is loaded.
    let library = unsafe {
        let (mut ours, mut main) = (std::mem::zeroed::<libc::Dl_info>(), std::mem::zeroed::<libc::Dl_info>());
        libc::dladdr(own_file as *const _, &mut ours);
        libc::dladdr(libc::getauxval(libc::AT_PHDR) as *const _, &mut main);
        // For an executable the name is only `argv[0]`.
        (ours.dli_fbase != main.dli_fbase && !ours.dli_fname.is_null()).then(|| CStr::from_ptr(ours.dli_fname))
    };
    let name = library.map_or(Path::new("/proc/self/exe"), |name| os_str(name.to_bytes()).as_ref());
    name.canonicalize().unwrap_or_else(|_| name.into())
}

/// A regular file that this process holds the lock of.
pub struct LockedFile(File);

impl LockedFile {
    /// Opens a file and empties it. Fails with `WouldBlock` where another process has it.
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it isn't a regular file"));
        }
        rustix::fs::flock(&file, FlockOperation::NonBlockingLockExclusive)?;
        file.set_len(0).map(|()| Self(file))
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.0.write_all_at(bytes, offset)
    }

    pub fn set_len(&self, len: u64) -> io::Result<()> {
        self.0.set_len(len)
    }

    /// Fills a range with `byte` and maps it. Writing first makes a full disk an error here, not a later `SIGBUS`.
    /// The file mustn't be cut short of a range that is still mapped.
    pub fn fill_and_map(&self, start: u64, len: usize, byte: u8) -> io::Result<MmapMut> {
        self.write_at(&vec![byte; len], start)?;
        // SAFETY: the range exists, and our lock keeps other traces from truncating the file.
        let mut bytes = unsafe { MmapOptions::new().offset(start).len(len).map_mut(&self.0) }?;
        // The first store to a page is a fault, even where the page is there.
        bytes.iter_mut().step_by(1024).for_each(|place| *place = byte);
        Ok(bytes)
    }
}
