//! Numbers as people read them.

/// Three digits and a prefix, as in "4.29 TB/s".
pub fn scaled(value: f64, unit: &str) -> String {
    let steps = (0..5).find(|&steps| value < 999.5 * 1000f64.powi(steps)).unwrap_or(5);
    let value = value / 1000f64.powi(steps);
    let decimals = if steps == 0 || value >= 99.95 { 0 } else { 1 + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}{unit}", ["", "k", "M", "G", "T", "P"][steps as usize]).trim_end().into()
}

pub fn percent(share: f64) -> String {
    if (0.0..0.005).contains(&share) && share > 0.0 { "under 1%".into() } else { format!("{:.0}%", 100.0 * share) }
}

/// As in "4,096".
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

#[cfg(test)]
mod tests {
    #[test]
    fn figures_have_three_digits() {
        let figures = [0.0, 12.0, 999.7, 45_678.0, 4.294e12].map(|it| super::scaled(it, "B"));
        assert_eq!(figures, ["0 B", "12 B", "1.00 kB", "45.7 kB", "4.29 TB"]);
    }
}
