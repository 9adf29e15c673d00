//! Tests of the compiler and of memory, against answers worked out on the host.

use crate::doctor::session::{Session, expect, in_groups};
use anyhow::Result;
use opencl_sys::*;
use std::ptr::null_mut;
use vulcl_client::{Buffer, create};

pub const SOURCE: &str = include_str!("../../../../kernels/self_test/language.cl");
const IMAGES: &str = include_str!("../../../../kernels/self_test/images.cl");
const PRIVATE_ARRAY: &str = include_str!("../../../../kernels/self_test/private_array.cl");
const ITEMS: usize = 1 << 14;

fn random<T: bytemuck::Pod>(seed: u64, len: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); len];
    fastrand::Rng::with_seed(seed).fill(bytemuck::cast_slice_mut(&mut values));
    values
}

pub fn integers(session: &Session) -> Result<String> {
    let numbers = random::<u64>(1, 2 * ITEMS);
    let (input, out) = (session.context.buffer(&numbers), session.context.buffer(&vec![0u64; 6 * ITEMS]));
    session.launch(&session.build(SOURCE, "")?, "integers", ITEMS, &[&input, &out]);
    expect("arithmetic", session.queue.read(&out).as_chunks::<6>().0, |index| {
        let (a, b) = (numbers[2 * index], numbers[2 * index + 1]);
        let (divisor, positive) = (b >> (a & 63) | 1, |shift: u32| (b as u32 >> shift | 1) as i32);
        let counts = u64::from(divisor.leading_zeros() ^ a.count_ones());
        [
            a.wrapping_mul(b).wrapping_add(((u128::from(a) * u128::from(b)) >> 64) as u64),
            a / divisor + a % divisor,
            (a as i64 >> (b & 63)) as u64 ^ a.rotate_left(b as u32) ^ counts,
            ((a as i32 / positive(17)) as u32).wrapping_add((a as i32 % positive(9)) as u32).into(),
            u64::from((a as i16).saturating_add(b as i16) as u16) + u64::from((a as u16).wrapping_mul(b as u16)),
            u64::from((a as i8).saturating_sub(b as i8) as u8) + u64::from((a as i8 >> (b & 7)) as u8),
        ]
    })?;
    Ok("8 to 64 bits".into())
}

pub fn barriers(session: &Session) -> Result<String> {
    let (program, most) = (session.build(SOURCE, "")?, session.number(CL_DEVICE_MAX_WORK_GROUP_SIZE) as usize);
    // Sizes around each SIMD width, and then ones large enough to force the wider widths.
    let groups: Vec<_> = [1, 7, 8, 16, 33, 128, 256, 500, 1024].into_iter().filter(|&group| group <= most).collect();
    for &group in &groups {
        let numbers = random::<u32>(2, 24 * group);
        let buffer = session.context.buffer(&numbers);
        session.launch(&program, "barrier_loop", in_groups(numbers.len(), group), &[&buffer]);
        let sum =
            |index: usize| numbers[index / group * group..=index].iter().fold(0u32, |sum, &it| sum.wrapping_add(it));
        expect(&format!("a scan in groups of {group}"), &session.queue.read(&buffer), sum)?;
    }
    Ok(format!("in groups of {groups:?}"))
}

pub fn memory(session: &Session) -> Result<String> {
    let program = session.build(SOURCE, "")?;
    let (bytes, shorts) = (session.context.buffer(&vec![0u8; ITEMS]), session.context.buffer(&vec![0u16; ITEMS]));
    session.launch(&program, "narrow_stores", in_groups(ITEMS, 64), &[&bytes, &shorts]);
    expect("a store of a byte", &session.queue.read(&bytes), |index| ((index ^ 63) * 7) as u8)?;
    expect("a store of a short", &session.queue.read(&shorts), |index| (index * 257) as u16)?;

    let [even, odd] = [3, 4].map(|seed| random::<u32>(seed, ITEMS));
    let buffers =
        [session.context.buffer(&even), session.context.buffer(&odd), session.context.buffer(&vec![0; ITEMS])];
    session.launch(&program, "pointers", ITEMS, &[&buffers[0], &buffers[1], &buffers[2]]);
    expect("a chosen pointer", &session.queue.read(&buffers[2]), |index| {
        let from = if even[index] % 3 == 0 { &odd } else { &even };
        let (prime, place) = ([2, 3, 5, 7, 11, 13, 17, 19][odd[index] as usize % 8], even[index] % 200);
        from[index].wrapping_mul(prime).wrapping_add((place + 200 - index as u32 % 200) % 200)
    })?;

    let bins = session.context.buffer(&[0u32; 17]);
    session.launch(&program, "atomics", in_groups(ITEMS, 128), &[&buffers[0], &bins]);
    expect("an atomic", &session.queue.read(&bins), |bin| match bin {
        16 => even.iter().copied().max().unwrap_or(0),
        _ => even.iter().filter(|&&number| number as usize % 16 == bin).count() as u32,
    })?;
    Ok("narrow stores, chosen pointers, tables and atomics".into())
}

/// The sizes lie on both sides of each limit that vulcl has for a Vulkan driver.
pub fn private_arrays(session: &Session) -> Result<String> {
    const BYTES: [usize; 6] = [128, 512, 4 << 10, 8 << 10, 64 << 10, 500 << 10];
    for bytes in BYTES {
        let numbers = random::<u32>(6, ((32 << 20) / bytes).min(ITEMS).next_multiple_of(64));
        let buffer = session.context.buffer(&numbers);
        let program = session.build(PRIVATE_ARRAY, &format!("-DWORDS={}", bytes / 4))?;
        session.launch(&program, "spread", in_groups(numbers.len(), 64), &[&buffer]);
        expect(&format!("an array of {bytes} bytes"), &session.queue.read(&buffer), |index| {
            let at = |place: u32| index as u32 * 16 + place.wrapping_sub(numbers[index]) % 16;
            at(numbers[index] / 16) + at(15)
        })?;
    }
    Ok(format!("of {BYTES:?} bytes"))
}

pub fn images(session: &Session) -> Result<String> {
    if session.number(CL_DEVICE_IMAGE_SUPPORT) == 0 {
        return Ok("the device has none".into());
    }
    let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    // SAFETY: there is no host pointer, and the new image's reference is ours. It serves only as an argument.
    let image = unsafe {
        let made = create!(clCreateImage2D(session.context.raw(), 0, &format, 16, 16, 0, null_mut()));
        Buffer::<u32>::from_raw(made.check())
    };
    let out = session.context.buffer(&[[0u32; 4]; 256]);
    let program = session.build(IMAGES, "")?;
    session.launch(&program, "paint", 256, &[&image]);
    session.launch(&program, "blend", 256, &[&image, &out]);
    let blended = |index: usize| [(index as u32 % 16 * 16 + 8).min(240), index as u32 / 16 * 16, 51, 255];
    expect("a filtered texel", &session.queue.read(&out), blended)?;
    Ok("written, and read through a filter".into())
}
