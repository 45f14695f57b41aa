//! Figures as Markdown tables.

use std::io::{Write, stdout};

use crate::Bench;

pub struct Table(String);

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        let mut table = Self(String::new());
        table.row(headings);
        table.row(&vec!["---"; headings.len()]);
        table
    }

    pub fn row(&mut self, cells: &[impl AsRef<str>]) {
        self.0.extend(cells.iter().map(|cell| format!("| {}\t", cell.as_ref())));
        self.0 += "|\n";
    }

    pub fn print(&self) -> std::io::Result<()> {
        let mut aligned = tabwriter::TabWriter::new(stdout()).padding(1);
        aligned.write_all(self.0.as_bytes())?;
        aligned.flush()
    }
}

pub fn preamble(Bench { options, cores }: &Bench) -> std::io::Result<()> {
    let processors = std::fs::read_to_string("/proc/cpuinfo")?;
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model);
    let mut out = stdout();
    writeln!(out, "{model}: proxy on core {}, load and origin on {}", cores.proxy, cores.load)?;
    writeln!(out, "{}: {} rounds of {:?}", options.binary.display(), options.rounds, options.seconds)?;
    if cfg!(debug_assertions) {
        writeln!(out, "This is a debug build: its figures say nothing about speed.")?;
    }
    Ok(())
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

/// The least value that `share` of the values do not exceed.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    let rank = (values.len() as f64 * share).ceil() as usize;
    values.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}
