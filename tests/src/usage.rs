//! What this process holds of the system's resources.

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub resident_kib: usize,
    /// File descriptors, or handles.
    pub open_files: usize,
    /// 0 on Windows.
    pub threads: usize,
}

impl Usage {
    /// `None` where the system does not tell, or would tell of an emulator.
    pub fn now() -> Option<Self> {
        std::env::var_os("CLVK_TEST_EMULATE").is_none().then(Self::read)?
    }

    #[cfg(unix)]
    fn read() -> Option<Self> {
        // Freed memory that the allocator keeps would count the longest backlog there has been, which is down to chance.
        #[cfg(target_env = "gnu")]
        // SAFETY: it has no preconditions.
        unsafe {
            libc::malloc_trim(0)
        };
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let resident =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok());
        let count = |folder| std::fs::read_dir(folder).map(Iterator::count).ok();
        Some(Self { resident_kib: resident?, open_files: count("/proc/self/fd")?, threads: count("/proc/self/task")? })
    }

    #[cfg(windows)]
    fn read() -> Option<Self> {
        unsafe extern "system" {
            fn K32GetProcessMemoryInfo(process: isize, counters: &mut [usize; 9], bytes: u32) -> i32;
            fn GetProcessHandleCount(process: isize, count: &mut u32) -> i32;
        }
        const THIS_PROCESS: isize = -1;
        const WORKING_SET: usize = 2;
        let (mut counters, mut handles) = ([0; 9], 0);
        // SAFETY: `counters` has the size of `PROCESS_MEMORY_COUNTERS`.
        let is_told = unsafe {
            K32GetProcessMemoryInfo(THIS_PROCESS, &mut counters, 72) != 0
                && GetProcessHandleCount(THIS_PROCESS, &mut handles) != 0
        };
        is_told.then_some(Self { resident_kib: counters[WORKING_SET] >> 10, open_files: handles as usize, threads: 0 })
    }
}
