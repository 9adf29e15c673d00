//! A build log. It is bytes, because it quotes paths, which may have any encoding.

use serde::{Deserialize, Serialize};
use std::ops::{AddAssign, Deref};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Log(#[serde(with = "serde_bytes")] Vec<u8>);

impl<T: Into<Vec<u8>>> From<T> for Log {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl<T: AsRef<[u8]>> AddAssign<T> for Log {
    fn add_assign(&mut self, text: T) {
        self.0.extend_from_slice(text.as_ref());
    }
}

impl AsRef<[u8]> for Log {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Deref for Log {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
