//! The trace's file: a JSON array that is closed after every record.
//!
//! Records go into a shared mapping, so the kernel has them at once and no way of ending the process loses any. Only
//! a window of the file is mapped. It is first written with spaces, so a full disk is an error here, not a `SIGBUS`.

use crate::guest;
use memmap2::{MmapMut, MmapOptions};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

const WINDOW_BYTES: usize = 256 << 10;
const CLOSING: &[u8] = b"]\n";

pub struct TraceFile {
    pub path: PathBuf,
    /// `None` after an error.
    file: Option<File>,
    /// The offset of the closing bracket.
    end: u64,
    /// The mapping, and its offset in the file.
    window: Option<(MmapMut, u64)>,
}

impl TraceFile {
    /// Where another process is writing to `path`, this one's id goes before the extension.
    pub fn create(path: &Path) -> io::Result<Self> {
        let id = std::process::id().to_string();
        let named = path.to_str().map_or(path.to_owned(), |text| PathBuf::from(text.replace("%p", &id)));
        let mut path = std::path::absolute(named)?;
        let file = match claim(&path) {
            Err(why) if why.kind() == ErrorKind::WouldBlock => {
                let mut extension = OsString::from(id + ".");
                extension.push(path.extension().unwrap_or("json".as_ref()));
                path.set_extension(extension);
                claim(&path)?
            }
            claimed => claimed?,
        };
        file.write_all_at(b"[]\n", 0)?;
        Ok(Self { path, file: Some(file), end: 1, window: None })
    }

    /// `records` starts with a comma, which the first in the file loses.
    pub fn append(&mut self, records: &[u8]) {
        if self.file.is_some()
            && !records.is_empty()
            && let Err(why) = self.write(&records[usize::from(self.end == 1)..])
        {
            guest::tell_user(&format!("the trace in {:?} ends here: {why}", self.path));
            self.trim();
            self.file = None;
        }
    }

    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        let needed = records.len() + CLOSING.len();
        let (window, start) = match self.window.take() {
            Some((window, start)) if self.end + needed as u64 <= start + window.len() as u64 => (window, start),
            _ => (self.map(needed.max(WINDOW_BYTES))?, self.end),
        };
        let room = &mut self.window.insert((window, start)).0[(self.end - start) as usize..][..needed];
        // Signals mostly land on the return from a page fault, so the fault comes before the file is half changed.
        room[needed - 1] = b' ';
        std::hint::black_box(&mut *room);
        room[records.len()..].copy_from_slice(CLOSING);
        room[1..records.len()].copy_from_slice(&records[1..]);
        // Until this replaces the former bracket, readers stop there.
        std::hint::black_box(room)[0] = records[0];
        self.end += records.len() as u64;
        Ok(())
    }

    fn map(&self, len: usize) -> io::Result<MmapMut> {
        let file = self.file.as_ref().ok_or(ErrorKind::NotFound)?;
        file.write_all_at(&vec![b' '; len - CLOSING.len()], self.end + CLOSING.len() as u64)?;
        // SAFETY: the range exists, and our lock keeps other traces from truncating the file.
        unsafe { MmapOptions::new().offset(self.end).len(len).populate().map_mut(file) }
    }

    /// Cuts off the spaces. More records may still follow.
    pub fn trim(&mut self) {
        self.window = None;
        if let Some(file) = &self.file {
            // Spaces that stay do no harm.
            let _ = file.set_len(self.end + CLOSING.len() as u64);
        }
    }
}

/// Opens a file and empties it, unless another process has it.
fn claim(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it isn't a regular file"));
    }
    // SAFETY: the descriptor is open.
    if unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) } != 0 {
        return Err(io::Error::last_os_error());
    }
    file.set_len(0).map(|()| file)
}
