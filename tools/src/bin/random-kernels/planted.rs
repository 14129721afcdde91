//! Plants one fault in each random program, and sees whether `clvk check` reports it at its line.
//!
//! The host runs the sound program first, to show which work-items reach each statement.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow};
use fastrand::Rng;
use serde_json::Value;

use crate::oracle::{Oracle, State};
use crate::program::{GROUP_SIZE, GROUPS, ITEM_WORDS, Program};
use crate::source_of;

pub struct Fault {
    /// As the JSON has it.
    pub kind: &'static str,
    pub statement: String,
}

/// The faults that fit in front of a statement that these work-items reach, a bit for each.
fn faults(seed: u64, in_kernel: bool, items: u32) -> Vec<Fault> {
    let sum = if in_kernel { "seen" } else { "v1" };
    let mut all = vec![
        ("out-of-bounds", format!("{{ uint few[4] = {{seed, 1, 2, 3}}; {sum} += few[4 + seed % 4]; }}")),
        ("out-of-bounds", format!("{{ uint few[4] = {{0}}; few[4 + seed % 4] = seed; {sum} += few[seed >> 30]; }}")),
        ("out-of-bounds", format!("{sum} += ((constant uchar *)&table{seed})[sizeof table{seed} + seed % 8];")),
        ("division-by-zero", format!("{sum} += seed / (uint)get_global_offset(0);")),
    ];
    if in_kernel {
        let (words, first) = (GROUPS * GROUP_SIZE * ITEM_WORDS, items.trailing_zeros() as usize % GROUP_SIZE);
        all.extend([
            ("out-of-bounds", format!("memory[{words} + seed % 64] = seed;")),
            ("out-of-bounds", "seen += edge[-1 - (int)(seed % 8)];".into()),
            ("out-of-bounds", format!("narrow[{GROUP_SIZE} + seed % 4] = seed;")),
            ("out-of-bounds", "atomic_add(total + 1 + seed % 4, 1);".into()),
            ("null-pointer", "seen += *(count ? (global uint *)0 : total);".into()),
            ("misaligned", "seen += *(global const uint *)((global const uchar *)edge + 1 + seed % 3);".into()),
            ("unwritten", "atomic_add(total, spare[id]);".into()),
        ]);
        // These need company.
        if (items & ((1 << GROUP_SIZE) - 1)).count_ones() > 1 {
            all.extend([
                ("race", "spare[0] = id; seen += spare[0];".into()),
                ("race", "((global uint *)edge)[count - 1] = id;".into()),
                ("divergent-barrier", format!("if (id == {first}) barrier(CLK_LOCAL_MEM_FENCE);")),
            ]);
        }
    }
    all.into_iter().map(|(kind, statement)| Fault { kind, statement }).collect()
}

/// The lines that are a whole statement.
fn statements(program: &Program) -> impl Iterator<Item = usize> {
    program.optional.iter().filter(|range| range.len() == 1).map(|range| range.start)
}

/// Gives each program a fault, which has a line to itself. Their seeds count from `first`.
pub fn plant(first: u64, programs: &mut [Program]) -> Result<Vec<Fault>> {
    let mut marked = programs.to_vec();
    for (marked, program) in marked.iter_mut().zip(&*programs) {
        statements(program).for_each(|line| marked.lines[line].insert_str(0, &format!("host_reach({line}); ")));
    }
    let oracle = Oracle::build(&source_of(&marked))?;
    let plant_one = |(program, seed): (&mut Program, u64)| {
        let (reached, mut rng) = (oracle.lines_reached(seed)?, Rng::with_seed(seed));
        let lines: Vec<usize> = statements(program).filter(|&line| reached[line] != 0).collect();
        let line = rng.choice(lines).ok_or_else(|| anyhow!("seed {seed} runs no statement"))?;
        let head = program.lines.iter().position(|text| text.starts_with("kernel ")).expect("a kernel");
        let fault = rng.choice(faults(seed, line > head, reached[line])).expect("a fault");
        program.lines.insert(line, fault.statement.clone());
        program.lines[head + usize::from(line < head)] += &format!(" local uint spare[{GROUP_SIZE}];");
        Ok(fault)
    };
    programs.iter_mut().zip(first..).map(plant_one).collect()
}

/// The child's work: launches each program.
pub fn launch(source: &Path, first: u64, count: u64) -> Result<()> {
    let cl = tests::open();
    let program = cl.try_build(fs::read(source)?, "-w");
    let program = program.map_err(|(code, log)| anyhow!("clBuildProgram: {code:?}\n{log}"))?;
    for seed in first..first + count {
        let State { memory, total, uniform, edge } = State::initial(seed);
        let (memory, total, words) = (cl.buffer(&memory), cl.buffer(&[total]), cl.buffer(&edge));
        let kernel = program.kernel(&format!("k{seed}"));
        kernel.set(&[&memory, &total, &uniform, &words, &(edge.len() as u32)]);
        cl.run(&kernel, &[GROUPS * GROUP_SIZE], &[GROUP_SIZE]);
    }
    Ok(())
}

/// Whether the findings, a line of JSON each, have this fault in that seed's kernel.
pub fn is_reported(findings: &str, source: &str, seed: u64, fault: &Fault) -> bool {
    let findings = findings.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    findings.map(|line| line["finding"].clone()).any(|finding| {
        let line = finding["stack"][0]["line"].as_u64().and_then(|line| source.lines().nth(line as usize - 1));
        finding["kernel"] == format!("k{seed}") && finding["kind"] == fault.kind && line == Some(&fault.statement)
    })
}
