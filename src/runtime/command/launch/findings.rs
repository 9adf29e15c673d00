//! Tells the user what a check, a race detector or a time limit has found.

use crate::{settings, sys};
use std::io::Write;
use vulcl_interface::guard::Site;

pub fn report(message: &str) {
    sys::tell_user(message);
    let Some(path) = &settings::get().findings else { return };
    let file = std::fs::File::options().create(true).append(true).open(path);
    if let Err(why) = file.and_then(|mut file| file.write_all(format!("{message}\n").as_bytes())) {
        sys::tell_user(&format!("can't add that to {path:?}: {why}"));
    }
}

pub fn line(site: &Site) -> String {
    site.location.as_ref().map_or("line unknown".into(), |(file, line)| format!("{file}:{line}"))
}
