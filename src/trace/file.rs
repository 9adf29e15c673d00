//! The trace's file: a JSON array that is closed after every record.
//!
//! Records go into a shared mapping, so the kernel has them at once and no way of ending the process loses any. Only
//! one chunk of the file is mapped, and what records haven't filled of it is spaces.

use crate::settings;
use crate::sys::file::{LockedFile, MmapMut, os_str};
use crate::sys::{self, thread};
use bstr::ByteSlice;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{ffi::OsString, sync::Arc, thread::JoinHandle};

const CHUNK_BYTES: usize = 512 << 10;
const CLOSING: &[u8] = b"]\n";

pub struct TraceFile {
    pub path: PathBuf,
    /// `None` after an error.
    file: Option<Arc<LockedFile>>,
    /// The offset of the closing bracket.
    end: u64,
    /// The mapped chunk, which holds the closing bracket.
    chunk: Option<Chunk>,
    /// Getting a chunk's pages takes as long as filling them with records, so a thread makes the next chunk meanwhile.
    next: Option<JoinHandle<io::Result<Chunk>>>,
}

struct Chunk {
    bytes: MmapMut,
    start: u64,
}

/// Puts this process's id in place of `%p`.
pub fn with_process_id(path: &Path) -> PathBuf {
    os_str(&path.as_os_str().as_encoded_bytes().replace("%p", std::process::id().to_string())).into()
}

impl TraceFile {
    /// Where another process is writing to `path`, this one's id goes before the extension.
    pub fn create(path: &Path) -> io::Result<Self> {
        let id = std::process::id().to_string();
        let mut path = std::path::absolute(with_process_id(path))?;
        let file = match LockedFile::create(&path) {
            Err(why) if why.kind() == ErrorKind::WouldBlock => {
                let mut extension = OsString::from(id + ".");
                extension.push(path.extension().unwrap_or("json".as_ref()));
                path.set_extension(extension);
                LockedFile::create(&path)?
            }
            claimed => claimed?,
        };
        file.write_at(b"[]\n", 0)?;
        Ok(Self { path, file: Some(file.into()), end: 1, chunk: None, next: None })
    }

    /// A forked child's own file.
    pub fn for_child(&self) -> Self {
        let none = || Self { path: self.path.clone(), file: None, end: 1, chunk: None, next: None };
        let Some(path) = settings::get().trace.as_deref() else { return none() };
        Self::create(path).unwrap_or_else(|why| {
            sys::tell_user(&format!("can't write a trace to {path:?}: {why}"));
            none()
        })
    }

    /// `records` starts with a comma, which the first in the file loses.
    pub fn append(&mut self, records: &[u8]) {
        if let Some(records) = records.get(usize::from(self.end == 1)..).filter(|records| !records.is_empty())
            && self.file.is_some()
            && let Err(why) = self.write(records)
        {
            sys::tell_user(&format!("the trace in {:?} ends here: {why}", self.path));
            self.trim();
            self.file = None;
        }
    }

    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        let needed = records.len() + CLOSING.len();
        let room = self.chunk.as_mut().and_then(|it| it.bytes[(self.end - it.start) as usize..].get_mut(..needed));
        if let Some(room) = room {
            room[records.len()..].copy_from_slice(CLOSING);
            room[1..records.len()].copy_from_slice(&records[1..]);
            // This byte replaces the former closing bracket. It is written last, so readers never see half a record.
            std::hint::black_box(room)[0] = records[0];
            self.end += records.len() as u64;
            return Ok(());
        }
        let file = self.file.clone().ok_or(ErrorKind::NotFound)?;
        let start = self.chunk.as_ref().map_or(self.end + CLOSING.len() as u64, Chunk::end);
        let made = self.next.take().and_then(|next| next.join().ok()).filter(|_| needed <= CHUNK_BYTES);
        let mut chunk = made.unwrap_or_else(|| Chunk::new(&file, start, needed.max(CHUNK_BYTES)))?;
        chunk.bytes[..needed].copy_from_slice(&[records, CLOSING].concat());
        file.write_at(b" ", self.end)?;
        self.end = start + records.len() as u64;
        let after = self.chunk.insert(chunk).end();
        self.next = thread::spawn("vulcl-trace", move || Chunk::new(&file, after, CHUNK_BYTES)).ok();
        Ok(())
    }

    /// Cuts off the spaces. More records may still follow.
    pub fn trim(&mut self) {
        drop((self.chunk.take(), self.next.take().map(JoinHandle::join)));
        if let Some(file) = &self.file {
            // Spaces that stay do no harm.
            let _ = file.set_len(self.end + CLOSING.len() as u64);
        }
    }
}

impl Chunk {
    fn new(file: &LockedFile, start: u64, len: usize) -> io::Result<Self> {
        Ok(Self { bytes: file.fill_and_map(start, len, b' ')?, start })
    }

    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}
