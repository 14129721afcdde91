//! The expected results: the same source, compiled by Clang for the host's processor and run there.

use std::ffi::c_void;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libloading::Library;
use llvm_to_spirv::clang;

use crate::program::{EDGE_WORDS, GROUP_SIZE, GROUPS, ITEM_WORDS};
use crate::types::Scalar;

/// No program has as many lines.
const MAX_LINES: usize = 4096;

/// A kernel's arguments, before or after it has run.
#[derive(Clone, PartialEq)]
pub struct State {
    pub memory: Vec<u32>,
    pub total: u32,
    pub uniform: u32,
    pub edge: [u32; EDGE_WORDS],
}

impl State {
    pub fn initial(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(!seed);
        Self {
            memory: (0..GROUPS * GROUP_SIZE * ITEM_WORDS).map(|_| rng.u32(..)).collect(),
            total: 0,
            uniform: rng.u32(..),
            edge: [(); EDGE_WORDS].map(|()| rng.u32(..)),
        }
    }
}

/// Stands in for the few builtins that the programs call.
fn prelude() -> String {
    let mut text = String::from(
        "size_t host_group(void), host_item(void);\n\
         void host_barrier(void), host_reach(uint line);\n\
         #define get_local_id(d) host_item()\n\
         #define get_group_id(d) host_group()\n\
         #define get_global_id(d) (host_group() * GROUP_SIZE + host_item())\n\
         #define barrier(flags) host_barrier()\n\
         #define atomic_add(p, x) (*(p) += (x))\n",
    );
    for bytes in [1, 2, 4, 8] {
        for name in [2, 3, 4, 8, 16].map(|lanes| Scalar { bytes, signed: false }.name(lanes)) {
            text += &format!("#define convert_{name}(x) __builtin_convertvector(x, {name})\n");
        }
    }
    text
}

/// `CLVK_CLANG`, or else the best Clang in `PATH`.
fn find_clang() -> Result<PathBuf> {
    let found = match std::env::var_os("CLVK_CLANG").filter(|name| !name.is_empty()) {
        Some(name) => which::which(name).ok(),
        None => clang::names().find_map(|name| which::which(name).ok()),
    };
    found.context("the expected results need Clang 15 or later, in PATH or named by CLVK_CLANG")
}

pub struct Oracle(Library);

impl Oracle {
    pub fn build(source: &str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("kernels.cl"), [clang::HEADER, &prelude(), source].concat())?;
        fs::write(folder.path().join("work_group.c"), include_str!("work_group.c"))?;
        let program = find_clang()?;
        let mut compile = Command::new(&program);
        compile.args(clang::driver_subcommand(&program)).args(["-c", "-cl-no-stdinc", "kernels.cl"]);
        // Not every packaging of Clang can link, or finds the C library.
        let mut link = Command::new("cc");
        link.args(["-shared", "-o", "kernels.so", "kernels.o", "work_group.c"]);
        for mut command in [compile, link] {
            command.current_dir(&folder).args(["-w", "-O0", "-fPIC"]);
            command.args([format!("-DGROUP_SIZE={GROUP_SIZE}"), format!("-DGROUPS={GROUPS}")]);
            command.arg(format!("-DMAX_LINES={MAX_LINES}"));
            let output = command.output().with_context(|| format!("running {command:?}"))?;
            ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
        }
        // SAFETY: the library has no initialisers.
        Ok(Self(unsafe { Library::new(folder.path().join("kernels.so")) }?))
    }

    /// For each line that calls `host_reach`, a bit for each work-item that does so.
    pub fn lines_reached(&self, seed: u64) -> Result<[u32; MAX_LINES]> {
        self.run(seed)?;
        // SAFETY: the type is that in work_group.c, and no kernel is running.
        Ok(unsafe { **self.0.get::<*const [u32; MAX_LINES]>(b"host_reached")? })
    }

    pub fn run(&self, seed: u64) -> Result<State> {
        /// Kernels take the buffer to be aligned for any type.
        #[repr(align(128))]
        struct Aligned([u32; GROUPS * GROUP_SIZE * ITEM_WORDS]);

        let mut state = State::initial(seed);
        let mut memory = Aligned(state.memory[..].try_into()?);
        // SAFETY: the types are those in work_group.c, and a generated kernel stays inside its arguments.
        unsafe {
            let kernel = self.0.get::<*const c_void>(format!("k{seed}").as_bytes())?;
            let run = self
                .0
                .get::<unsafe extern "C" fn(*const c_void, *mut u32, *mut u32, u32, *const u32, u32)>(b"host_run")?;
            run(
                *kernel,
                memory.0.as_mut_ptr(),
                &mut state.total,
                state.uniform,
                state.edge.as_ptr(),
                EDGE_WORDS as u32,
            );
        }
        Ok(State { memory: memory.0.to_vec(), ..state })
    }
}
