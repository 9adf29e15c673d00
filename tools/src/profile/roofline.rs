//! Draws a device's roofline, with a point for each of its kernels. Both axes are logarithmic.

use super::figures::scaled;
use super::verdict::rates;
use maud::{Markup, html};
use vulcl::profile::{Ceilings, Kernel};

const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 380.0;
const LEFT: f64 = 96.0;
const BOTTOM: f64 = 44.0;
const MARGIN: f64 = 14.0;

/// Maps whole decades to a stretch of pixels.
struct Axis {
    decades: [i32; 2],
    pixels: [f64; 2],
}

impl Axis {
    fn around(values: impl Iterator<Item = f64> + Clone, pixels: [f64; 2]) -> Self {
        let (least, most) = (values.clone().fold(f64::INFINITY, f64::min), values.fold(0.0, f64::max));
        Self { decades: [(least / 1.5).log10().floor() as i32, (most * 1.5).log10().ceil() as i32], pixels }
    }

    fn at(&self, value: f64) -> f64 {
        let ([low, high], [start, end]) = (self.decades.map(f64::from), self.pixels);
        (start + (value.log10() - low) / (high - low) * (end - start)).round()
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (self.decades[0]..=self.decades[1]).map(|decade| 10f64.powi(decade))
    }
}

/// Each kernel comes with its number in the table. One without operations or without bytes has no place here.
pub fn chart(ceilings: &Ceilings, kernels: &[(usize, &Kernel)]) -> Markup {
    let point = |&(number, kernel): &(usize, &Kernel)| {
        let counts = kernel.counts.as_ref().filter(|_| kernel.timed_launches > 0)?;
        let (flops, bytes) = (counts.per_second.flops as f64, counts.per_second.bytes() as f64);
        let title = format!("{}: {}", kernel.label(), rates(counts).join(", "));
        (flops > 0.0 && bytes > 0.0).then(|| (number, title, flops / bytes, flops))
    };
    let points: Vec<_> = kernels.iter().filter_map(point).collect();
    let roofs = [("float", Some(ceilings.flops)), ("double", ceilings.double_flops)];
    let roofs: Vec<_> = roofs.into_iter().filter_map(|(name, rate)| Some((name, rate?))).collect();
    let ridges = roofs.iter().flat_map(|(_, rate)| [0.1, 4.0].map(|factor| factor * rate / ceilings.bytes));
    let x = Axis::around(points.iter().map(|it| it.2).chain(ridges), [LEFT, WIDTH - MARGIN]);
    let least = 10f64.powi(x.decades[0]);
    let heights = points.iter().map(|it| it.3).chain(roofs.iter().map(|it| it.1)).chain([least * ceilings.bytes]);
    let y = Axis::around(heights, [HEIGHT - BOTTOM, MARGIN]);
    let start = [LEFT, y.at(least * ceilings.bytes)];
    let slope = (y.at(ceilings.flops) - start[1]).atan2(x.at(ceilings.flops / ceilings.bytes) - LEFT).to_degrees();
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label="Roofline" {
            @for tick in x.ticks() {
                line.grid x1=(x.at(tick)) x2=(x.at(tick)) y1=(MARGIN) y2=(HEIGHT - BOTTOM) {}
                text x=(x.at(tick)) y=(HEIGHT - BOTTOM + 16.0) text-anchor="middle" { (tick as f32) }
            }
            @for tick in y.ticks() {
                line.grid x1=(LEFT) x2=(WIDTH - MARGIN) y1=(y.at(tick)) y2=(y.at(tick)) {}
                text x=(LEFT - 6.0) y=(y.at(tick) + 4.0) text-anchor="end" { (scaled(tick, "FLOP/s")) }
            }
            text x=((LEFT + WIDTH) / 2.0) y=(HEIGHT - 6.0) text-anchor="middle" { "Operations for each byte of global memory" }
            @for (index, &(name, rate)) in roofs.iter().enumerate() {
                path class={ "roof " (name) }
                    d={ "M" (start[0]) " " (start[1]) "L" (x.at(rate / ceilings.bytes)) " " (y.at(rate)) "H" (WIDTH - MARGIN) } {}
                text x=(WIDTH - MARGIN - 6.0) y=(y.at(rate) + if index == 0 { -7.0 } else { 16.0 }) text-anchor="end" {
                    (name) ": " (scaled(rate, "FLOP/s"))
                }
            }
            text transform={ "translate(" (start[0]) " " (start[1]) ") rotate(" (slope.round()) ")" } x="24" y="-8" {
                "memory: " (scaled(ceilings.bytes, "B/s"))
            }
            @for (number, title, intensity, rate) in &points {
                a href={ "#kernel-" (number) } {
                    title { (title) }
                    circle cx=(x.at(*intensity)) cy=(y.at(*rate)) r="10" {}
                    text.number x=(x.at(*intensity)) y=(y.at(*rate) + 4.0) text-anchor="middle" { (number) }
                }
            }
        }
    }
}
