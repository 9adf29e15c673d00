//! The trace's file: a JSON array that is closed after every record.
//!
//! Records go into a shared mapping, so the kernel has them at once and no way of ending the process loses any. Only
//! a window of the file is mapped. It is first written with spaces, so a full disk is an error here, not a `SIGBUS`.

use crate::{guest, settings};
use bstr::ByteSlice;
use memmap2::{MmapMut, MmapOptions};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

const WINDOW_BYTES: usize = 512 << 10;
const CLOSING: &[u8] = b"]\n";

pub struct TraceFile {
    pub path: PathBuf,
    /// `None` after an error.
    file: Option<Arc<File>>,
    /// The offset of the closing bracket.
    end: u64,
    /// It holds the closing bracket.
    window: Option<Window>,
    /// Getting pages takes as long as spelling what goes on them, so a thread makes the next window meanwhile.
    next: Option<JoinHandle<io::Result<Window>>>,
}

struct Window {
    bytes: MmapMut,
    start: u64,
}

impl TraceFile {
    /// Where another process is writing to `path`, this one's id goes before the extension.
    pub fn create(path: &Path) -> io::Result<Self> {
        let id = std::process::id().to_string();
        let named = OsString::from_vec(path.as_os_str().as_bytes().replace("%p", &id));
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
        Ok(Self { path, file: Some(file.into()), end: 1, window: None, next: None })
    }

    /// A forked child's own file.
    pub fn for_child(&self) -> Self {
        let none = || Self { path: self.path.clone(), file: None, end: 1, window: None, next: None };
        let Some(path) = settings::get().trace.as_deref() else { return none() };
        Self::create(path).unwrap_or_else(|why| {
            guest::tell_user(&format!("can't write a trace to {path:?}: {why}"));
            none()
        })
    }

    /// `records` starts with a comma, which the first in the file loses.
    pub fn append(&mut self, records: &[u8]) {
        if let Some(records) = records.get(usize::from(self.end == 1)..).filter(|records| !records.is_empty())
            && self.file.is_some()
            && let Err(why) = self.write(records)
        {
            guest::tell_user(&format!("the trace in {:?} ends here: {why}", self.path));
            self.trim();
            self.file = None;
        }
    }

    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        let needed = records.len() + CLOSING.len();
        let room = self.window.as_mut().and_then(|it| it.bytes[(self.end - it.start) as usize..].get_mut(..needed));
        if let Some(room) = room {
            room[records.len()..].copy_from_slice(CLOSING);
            room[1..records.len()].copy_from_slice(&records[1..]);
            // Until this replaces the former bracket, readers stop there.
            std::hint::black_box(room)[0] = records[0];
            self.end += records.len() as u64;
            return Ok(());
        }
        let file = self.file.clone().ok_or(ErrorKind::NotFound)?;
        let start = self.window.as_ref().map_or(self.end + CLOSING.len() as u64, Window::end);
        let made = self.next.take().and_then(|next| next.join().ok()).filter(|_| needed <= WINDOW_BYTES);
        let mut window = made.unwrap_or_else(|| Window::new(&file, start, needed.max(WINDOW_BYTES)))?;
        window.bytes[..needed].copy_from_slice(&[records, CLOSING].concat());
        file.write_all_at(b" ", self.end)?;
        self.end = start + records.len() as u64;
        let after = self.window.insert(window).end();
        self.next = guest::spawn("vulcl-trace", move || Window::new(&file, after, WINDOW_BYTES)).ok();
        Ok(())
    }

    /// Cuts off the spaces. More records may still follow.
    pub fn trim(&mut self) {
        drop((self.window.take(), self.next.take().map(JoinHandle::join)));
        if let Some(file) = &self.file {
            // Spaces that stay do no harm.
            let _ = file.set_len(self.end + CLOSING.len() as u64);
        }
    }
}

impl Window {
    fn new(file: &File, start: u64, len: usize) -> io::Result<Self> {
        file.write_all_at(&vec![b' '; len], start)?;
        // SAFETY: the range exists, and our lock keeps other traces from truncating the file.
        let mut bytes = unsafe { MmapOptions::new().offset(start).len(len).map_mut(file) }?;
        // The first store to a page is a fault, even where the page is there.
        bytes.iter_mut().step_by(1024).for_each(|byte| *byte = b' ');
        Ok(Self { bytes, start })
    }

    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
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
