//! `clvk profile`: runs a program with `CLVK_TRACE`, and sums its timeline up.

mod summary;

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::PathBuf;

use self::summary::Summary;
use super::{Outcome, in_file, run};

/// Runs a program, and then says where its time went.
#[derive(clap::Args)]
pub struct Arguments {
    /// Also writes the timeline to this file, which ui.perfetto.dev opens.
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    program: run::Arguments,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let create =
        |path: &PathBuf| std::fs::File::create(path).map(BufWriter::new).map_err(|error| in_file(path, &error));
    let (mut timeline, folder) = (arguments.trace.as_ref().map(create).transpose()?, tempfile::tempdir()?);
    let status = arguments.program.run_with(&[("CLVK_TRACE", folder.path().as_ref())])?;

    let (mut summary, mut separator) = (Summary::default(), "[");
    for entry in std::fs::read_dir(folder.path())? {
        for line in BufReader::new(std::fs::File::open(entry?.path())?).split(b'\n') {
            let line = line?;
            // The opening bracket is no event, and nor is the last line of a process that was killed as it wrote.
            let Some(text) = line.strip_suffix(b",") else { continue };
            summary.add(serde_json::from_slice(text)?);
            if let Some(timeline) = &mut timeline {
                writeln!(timeline, "{}", std::mem::replace(&mut separator, ","))?;
                timeline.write_all(text)?;
            }
        }
    }
    if let Some(mut timeline) = timeline {
        writeln!(timeline, "{}]", if separator == "[" { "[" } else { "" })?;
        timeline.flush()?;
    }
    // The program's own output may be going to a file.
    eprint!("{summary}");
    Ok(status)
}
