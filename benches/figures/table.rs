//! Printing a figure beside its target.

use keyhole::trace::Percentiles;

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

/// The median of `values`, one from each round, with their range.
pub fn row(name: &str, values: impl IntoIterator<Item = f64>, target: Target) {
    let mut values = Vec::from_iter(values);
    if values.is_empty() {
        return println!("  {name:60} not measured");
    }
    let Percentiles { p50, max, .. } = Percentiles::of(&mut values);
    let decimals = if p50.abs() < 10.0 { 3 } else { 1 };
    let range = if values.len() > 1 { format!("{:.decimals$} to {max:.decimals$}", values[0]) } else { String::new() };
    let (aim, met) = match target {
        Target::AtMost(most) => (format!("at most {most}"), p50 <= most),
        Target::AtLeast(least) => (format!("at least {least}"), p50 >= least),
        Target::None => (String::new(), true),
    };
    let line = format!("  {name:60}{p50:9.decimals$}   {range:18}{aim}{}", if met { "" } else { "   MISSED" });
    println!("{}", line.trim_end());
}

/// A figure of each round, beside what it is compared with, and their ratio taken round by round.
pub fn beside(names: [&str; 2], pairs: impl IntoIterator<Item = [f64; 2]>, own: Target, ratio: Ratio) {
    let pairs = Vec::from_iter(pairs);
    row(names[0], pairs.iter().map(|pair| pair[0]), own);
    row(&format!("  {}", names[1]), pairs.iter().map(|pair| pair[1]), Target::None);
    match ratio {
        Ratio::TimesLower(target) => row("  times lower", pairs.iter().map(|[own, other]| other / own), target),
        Ratio::Share(target) => row("  ratio", pairs.iter().map(|[own, other]| own / other), target),
    }
}

pub enum Ratio {
    TimesLower(Target),
    Share(Target),
}
