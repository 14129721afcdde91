//! The tables of `clvk profile`, from the events of a trace.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use clvk::check::Printable;
use serde::Deserialize;

/// Times are in microseconds.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    cat: String,
    name: String,
    ts: f64,
    dur: f64,
    args: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    group: Option<[u32; 3]>,
    bytes: u64,
    /// In the Vulkan driver's own words.
    statistics: BTreeMap<String, u64>,
}

#[derive(Default)]
struct Row {
    count: u64,
    time: f64,
    compile_time: f64,
    bytes: u64,
    groups: BTreeSet<[u32; 3]>,
    registers: Option<u64>,
    spills: Option<u64>,
}

#[derive(Default)]
pub struct Summary {
    kernels: BTreeMap<String, Row>,
    others: BTreeMap<String, Row>,
    /// When each command started and ended.
    busy: Vec<[f64; 2]>,
}

impl Summary {
    pub fn add(&mut self, Event { cat, name, ts, dur, args }: Event) {
        let is_build = matches!(&*name, "clBuildProgram" | "clCompileProgram" | "clLinkProgram");
        let row = match &*cat {
            "kernel" | "lower" | "build" => self.kernels.entry(name).or_default(),
            "transfer" | "allocation" => self.others.entry(name).or_default(),
            "api" if is_build => self.others.entry("build a program".into()).or_default(),
            _ => return,
        };
        if cat == "lower" || cat == "build" {
            let (spills, others): (Vec<_>, Vec<_>) = args
                .statistics
                .iter()
                .map(|(name, &value)| (name.to_lowercase(), value))
                .partition(|(name, _)| name.contains("spill"));
            let spills = spills.into_iter().map(|(_, value)| value).reduce(|sum, value| sum + value);
            let most = |word| others.iter().filter(|(name, _)| name.contains(word)).map(|&(_, value)| value).max();
            let mut registers = ["vgprs", "gprs", "register"].into_iter().filter_map(most);
            row.compile_time += dur;
            (row.registers, row.spills) = (row.registers.max(registers.next()), row.spills.max(spills));
            return;
        }
        (row.count, row.time, row.bytes) = (row.count + 1, row.time + dur, row.bytes + args.bytes);
        row.groups.extend(args.group);
        self.busy.extend(matches!(&*cat, "kernel" | "transfer").then_some([ts, ts + dur]));
    }

    /// The time from the first command's start to the last one's end, and how much of that no command ran.
    fn span_and_idle(&self) -> (f64, f64) {
        let mut busy = self.busy.clone();
        busy.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let first = busy.first().map_or(0.0, |[start, _]| *start);
        let step = |(reached, idle): (f64, f64), &[start, end]: &[f64; 2]| {
            (end.max(reached), idle + (start - reached).max(0.0))
        };
        let (last, idle) = busy.iter().fold((first, 0.0), step);
        (last - first, idle)
    }
}

fn time(microseconds: f64) -> String {
    match microseconds {
        ..1e3 => format!("{microseconds:.1} us"),
        ..1e6 => format!("{:.2} ms", microseconds / 1e3),
        _ => format!("{:.2} s", microseconds / 1e6),
    }
}

fn by_time(rows: &BTreeMap<String, Row>) -> Vec<(&String, &Row)> {
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by(|a, b| b.1.time.total_cmp(&a.1.time));
    rows
}

/// The name comes last, since it may be of any length.
fn line<const N: usize>(f: &mut fmt::Formatter, cells: [&dyn Display; N], name: &str) -> fmt::Result {
    cells.iter().try_for_each(|cell| write!(f, "{:>11} ", cell.to_string()))?;
    writeln!(f, " {}", Printable(name))
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.kernels.is_empty() && self.others.is_empty() {
            return writeln!(f, "clvk profile: the program gave this driver no work");
        }
        writeln!(f, "\nclvk profile")?;
        line(f, [&"Launches", &"Device time", &"Each", &"Compiling", &"Group", &"Registers", &"Spills"], "Kernel")?;
        for (name, row) in by_time(&self.kernels) {
            let group = match Vec::from_iter(&row.groups)[..] {
                [[x, y, z]] => format!("{x}x{y}x{z}").trim_end_matches("x1").into(),
                ref others => format!("{} sizes", others.len()),
            };
            let [registers, spills] =
                [row.registers, row.spills].map(|known| known.map_or("-".into(), |n| n.to_string()));
            let [total, each, compiling] = [row.time, row.time / row.count.max(1) as f64, row.compile_time].map(time);
            line(f, [&row.count, &total, &each, &compiling, &group, &registers, &spills], name)?;
        }
        writeln!(f)?;
        line(f, [&"Count", &"Time", &"Bytes"], "Other work")?;
        for (name, row) in by_time(&self.others) {
            line(f, [&row.count, &time(row.time), &row.bytes], name)?;
        }
        let (span, idle) = self.span_and_idle();
        writeln!(f, "\nIdle for {} of the {} from the first command to the last", time(idle), time(span))
    }
}
