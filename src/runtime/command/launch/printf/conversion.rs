//! One conversion of a format: `%[flags][width][.precision][vN][length]letter`.

use crate::sys::stdio::{self, Number};

const FLAGS: &[u8] = b"-+ #0";

/// The length modifiers and their bits, longest first.
/// `ll` isn't OpenCL's, but programs write it. They wrote `t` and `z` before OpenCL 3.1 too.
const LENGTHS: [(&[u8], u32); 7] =
    [(b"hh", 8), (b"hl", 32), (b"ll", 64), (b"h", 16), (b"l", 64), (b"t", 64), (b"z", 64)];

pub struct Conversion<'a> {
    flags: &'a [u8],
    pub width: u16,
    pub precision: Option<u16>,
    /// The lanes of a vector.
    pub lanes: Option<u16>,
    /// The width of an integer, where the format gives one.
    pub bits: Option<u32>,
    pub letter: char,
}

impl<'a> Conversion<'a> {
    /// Reads what follows a `%`, and gives the rest of the format too.
    pub fn parse(mut text: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let flags = take_while(&mut text, |byte| FLAGS.contains(byte));
        let width = take_number(&mut text)?;
        let precision = if take(&mut text, b".") { Some(take_number(&mut text)?) } else { None };
        let lanes = if take(&mut text, b"v") { Some(take_number(&mut text)?) } else { None };
        let bits = LENGTHS.iter().find(|(name, _)| take(&mut text, name)).map(|(_, bits)| *bits);
        let (letter, rest) = text.split_first()?;
        Some((Self { flags, width, precision, lanes, bits, letter: char::from(*letter) }, rest))
    }

    /// Appends a number, whose kind must suit the letter.
    pub fn format(&self, to: &mut Vec<u8>, number: Number) {
        let flags = str::from_utf8(self.flags).expect("flags are ASCII");
        stdio::format(to, number, flags, self.width, self.precision, self.letter);
    }

    /// Appends text within the field's width.
    pub fn pad(&self, to: &mut Vec<u8>, text: &[u8]) {
        let padding = usize::from(self.width).saturating_sub(text.len());
        let (before, after) = if self.flags.contains(&b'-') { (0, padding) } else { (padding, 0) };
        to.resize(to.len() + before, b' ');
        to.extend(text);
        to.resize(to.len() + after, b' ');
    }
}

fn take(text: &mut &[u8], prefix: &[u8]) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| wanted(byte)).count());
    *text = rest;
    taken
}

/// Gives 0 if there are no digits, and `None` if the number is too large.
fn take_number(text: &mut &[u8]) -> Option<u16> {
    let digits = take_while(text, u8::is_ascii_digit);
    digits.iter().try_fold(0u16, |number, digit| number.checked_mul(10)?.checked_add(u16::from(digit - b'0')))
}
