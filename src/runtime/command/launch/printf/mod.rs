//! Turns the records that a launch's `printf` calls wrote into text.
//!
//! A faulty kernel can write anything over the buffer, so nothing in it is trusted. A conversion that is malformed or
//! lacks its argument is printed as it stands.

mod conversion;
mod output;

pub use output::Output;

use crate::sys::stdio::{self, Number};
use conversion::Conversion;
use vulcl_interface::printf::{HEADER_BYTES, Shape};

/// The room for records in one launch's buffer: most of the chunk of scratch memory that it takes anyway.
pub const CAPACITY: u32 = 2_000_000;

/// A program's data segment, where formats and `%s` arguments are.
#[derive(Clone, Copy)]
struct Strings<'a> {
    address: u64,
    bytes: &'a [u8],
}

impl<'a> Strings<'a> {
    fn at(self, address: u64) -> Option<&'a [u8]> {
        let rest = self.bytes.get(usize::try_from(address.checked_sub(self.address)?).ok()?..)?;
        rest.split(|byte| *byte == 0).next()
    }
}

/// Prints a launch's buffer, from its header on, to the host's standard output.
fn print(buffer: &[u8], strings: Strings) {
    let text = render(buffer, strings);
    if !text.is_empty() {
        stdio::write_to_stdout(&text);
    }
}

fn render(mut buffer: &[u8], strings: Strings) -> Vec<u8> {
    let _locale = stdio::PlainLocale::enter();
    let Some(header) = buffer.split_off(..HEADER_BYTES as usize) else { return Vec::new() };
    let (reserved, room) = (little_endian(&header[..4]), little_endian(&header[4..8]));
    let mut records = &buffer[..buffer.len().min(reserved.min(room) as usize)];
    let mut text = Vec::new();
    while !records.is_empty() {
        let size = records.get(..4).map_or(0, little_endian) as usize;
        let Some((head, arguments)) = records.split_off(..size).and_then(|record| record.split_at_checked(12)) else {
            tracing::warn!("the kernel wrote over its printf buffer");
            break;
        };
        match strings.at(little_endian(&head[4..])) {
            Some(format) => render_call(&mut text, format, arguments, strings),
            None => tracing::warn!("a printf format isn't a constant string of the program"),
        }
    }
    text
}

fn render_call(text: &mut Vec<u8>, mut format: &[u8], mut arguments: &[u8], strings: Strings) {
    while let Some(&byte) = format.split_off_first() {
        if byte == b'%'
            && let Some((conversion, rest)) = Conversion::parse(format)
            && convert(text, &conversion, &mut arguments, strings).is_some()
        {
            format = rest;
        } else {
            text.push(byte);
        }
    }
}

/// Prints one conversion. If it is malformed or lacks its argument, this writes nothing and gives `None`.
fn convert(text: &mut Vec<u8>, conversion: &Conversion, arguments: &mut &[u8], strings: Strings) -> Option<()> {
    if conversion.letter == '%' {
        text.push(b'%');
        return Some(());
    }
    if !"diouxXaAeEfFgGcsp".contains(conversion.letter) {
        return None;
    }
    let shape = Shape::from_word(little_endian(arguments.split_off(..4)?) as u32);
    let bytes = arguments.split_off(..shape.padded_bytes() as usize).filter(|_| (1..=8).contains(&shape.lane_bytes))?;
    let lanes = conversion.lanes.unwrap_or(1).min(shape.lanes.into());
    for (index, lane) in bytes.chunks(shape.lane_bytes.into()).take(lanes.into()).enumerate() {
        if index > 0 {
            text.push(b',');
        }
        convert_lane(text, conversion, lane, strings);
    }
    Some(())
}

fn convert_lane(text: &mut Vec<u8>, conversion: &Conversion, lane: &[u8], strings: Strings) {
    let value = little_endian(lane);
    let unstated_bits = if conversion.lanes.is_some() { 64 } else { 32 };
    let unused_bits = 64 - conversion.bits.unwrap_or(unstated_bits).min(8 * lane.len() as u32);
    match conversion.letter {
        'c' => conversion.pad(text, &lane[..1]),
        'p' => conversion.pad(text, format!("{value:#x}").as_bytes()),
        's' => {
            let string = strings.at(value).unwrap_or(if value == 0 { b"(null)" } else { b"(not a literal)" });
            conversion.pad(text, &string[..string.len().min(conversion.precision.map_or(usize::MAX, usize::from))]);
        }
        'd' | 'i' => conversion.format(text, Number::Signed((value << unused_bits) as i64 >> unused_bits)),
        'o' | 'u' | 'x' | 'X' => conversion.format(text, Number::Unsigned(value << unused_bits >> unused_bits)),
        _ if lane.len() == 2 => conversion.format(text, Number::Float(half::f16::from_bits(value as u16).into())),
        _ if lane.len() == 8 => conversion.format(text, Number::Float(f64::from_bits(value))),
        _ => conversion.format(text, Number::Float(f32::from_bits(value as u32).into())),
    }
}

/// Reads a number of at most 8 bytes.
fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADDRESS: u64 = 0x7000_0000_1000;

    macro_rules! argument {
        ($($lane:expr),+) => {{
            let lanes = [$($lane.to_le_bytes()),+];
            let shape = Shape { lanes: lanes.len() as u8, lane_bytes: lanes[0].len() as u8 };
            let mut bytes = [&shape.to_word().to_le_bytes()[..], &lanes.concat()].concat();
            bytes.resize(4 + shape.padded_bytes() as usize, 0xaa);
            bytes
        }};
    }

    /// One call, whose format follows the string "text" in the data segment.
    fn call(arguments: &[Vec<u8>]) -> Vec<u8> {
        let arguments = arguments.concat();
        let size = (12 + arguments.len() as u32).to_le_bytes();
        [&size[..], &CAPACITY.to_le_bytes(), &[0; 4], &size, &(ADDRESS + 5).to_le_bytes(), &arguments].concat()
    }

    fn printed(format: &str, arguments: &[Vec<u8>]) -> String {
        let data = format!("text\0{format}\0");
        String::from_utf8(render(&call(arguments), Strings { address: ADDRESS, bytes: data.as_bytes() })).unwrap()
    }

    #[test]
    fn integers_take_the_width_that_the_format_gives() {
        let minus_one = || argument!(-1i32);
        let five = [minus_one(), minus_one(), minus_one(), minus_one(), argument!(200i32)];
        assert_eq!(printed("%d %u %hhx %#ho %hhd", &five), "-1 4294967295 ff 0177777 -56");
        assert_eq!(
            printed("%ld %lX", &[argument!(i64::MIN), argument!(u64::MAX)]),
            "-9223372036854775808 FFFFFFFFFFFFFFFF"
        );
        assert_eq!(
            printed("[%+05d|%-6.3i|%.d]", &[argument!(7i32), argument!(7i32), argument!(0i32)]),
            "[+0007|007   |]"
        );
    }

    #[test]
    fn floats_print_as_in_c() {
        let values = [argument!(1.5f32), argument!(1234.5f64), argument!(0.1f64), argument!(f32::NEG_INFINITY)];
        assert_eq!(printed("%f %10.2E %a %G", &values), "1.500000   1.23E+03 0x1.999999999999ap-4 -INF");
        assert_eq!(printed("%.400f", &[argument!(-f64::MAX)]).len(), 1 + 309 + 1 + 400);
    }

    #[test]
    fn a_vector_is_its_lanes_between_commas() {
        assert_eq!(
            printed("%v3hhd|%#v2hx", &[argument!(-1i8, 2i8, 3i8), argument!(1u16, 65535u16)]),
            "-1,2,3|0x1,0xffff"
        );
        assert_eq!(
            printed("%5.1v2hlf %v2lg", &[argument!(1f32, 2f32), argument!(0.5f64, 1e30f64)]),
            "  1.0,  2.0 0.5,1e+30"
        );
    }

    #[test]
    fn strings_characters_and_pointers() {
        let values =
            [argument!(ADDRESS), argument!((ADDRESS + 1)), argument!(0u64), argument!(65i32), argument!(255u64)];
        assert_eq!(printed("%6s|%-4.2s|%s|%2c|%p|100%%", &values), "  text|ex  |(null)| A|0xff|100%");
    }

    #[test]
    fn bad_conversions_stand_as_written() {
        assert_eq!(printed("%n %99999d %d %d %", &[argument!(1i32)]), "%n %99999d 1 %d %");
    }

    #[test]
    fn an_overwritten_buffer_does_no_harm() {
        let whole = call(&[argument!(1i32, 2i32), argument!(ADDRESS), argument!(1f64)]);
        let strings = Strings { address: ADDRESS, bytes: b"text\0%v2hld %s %f" };
        assert_eq!(render(&whole, strings), b"1,2 text 1.000000");
        for position in 0..whole.len() {
            assert!(render(&whole[..position], strings).is_empty());
            for byte in 0..=255 {
                let mut damaged = whole.clone();
                damaged[position] = byte;
                assert!(render(&damaged, strings).len() < 400);
            }
        }
    }
}
