//! OpenGL's functions, and what a context can do.

use std::ffi::{CStr, c_char, c_void};

use crate::constants::*;
use crate::{Error, Result};

/// Makes a method of [`Gl`] for each function. Those that follow a raw pointer are marked `unsafe`.
macro_rules! functions {
    ($($([$unsafe:tt])? $name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case, reason = "these are OpenGL's names")]
        struct Table {
            $($name: Option<unsafe extern "system" fn($($type),*) $(-> $result)?>,)*
        }

        impl Table {
            /// # Safety
            /// `find` gives null, or the OpenGL function of that name.
            #[allow(clippy::missing_transmute_annotations, reason = "each field has a type of its own")]
            unsafe fn load(find: impl Fn(*const c_char) -> *const c_void) -> Self {
                // SAFETY: by the caller's promise.
                unsafe { Self { $($name: std::mem::transmute(find(concat!("gl", stringify!($name), "\0").as_ptr().cast())),)* } }
            }
        }

        #[allow(non_snake_case, clippy::too_many_arguments, reason = "these are OpenGL's signatures")]
        impl Gl {
            $(pub(crate) $($unsafe)? fn $name(&self, $($arg: $type),*) $(-> $result)? {
                // SAFETY: OpenGL checks names and numbers, and the caller of an unsafe method vouches for its pointer.
                unsafe { self.table.$name.expect(concat!("OpenGL lacks gl", stringify!($name)))($($arg),*) }
            })*
        }
    };
}

functions! {
    GetError() -> u32;
    Flush();
    Finish();
    GetIntegerv(name: u32, value: &mut i32);
    GetString(name: u32) -> *const c_char;
    GetStringi(name: u32, index: u32) -> *const c_char;
    PixelStorei(name: u32, value: i32);
    ClampColor(target: u32, clamp: u32);

    GenBuffers(one: i32, name: &mut u32);
    DeleteBuffers(one: i32, name: &u32);
    IsBuffer(name: u32) -> u8;
    BindBuffer(target: u32, name: u32);
    GetBufferParameteri64v(target: u32, name: u32, value: &mut i64);
    [unsafe] BufferData(target: u32, bytes: isize, data: *const u8, usage: u32);
    MapBufferRange(target: u32, offset: isize, bytes: isize, access: u32) -> *const u8;
    UnmapBuffer(target: u32) -> u8;
    CopyBufferSubData(from: u32, to: u32, from_offset: isize, to_offset: isize, bytes: isize);
    CopyNamedBufferSubData(from: u32, to: u32, from_offset: isize, to_offset: isize, bytes: isize);

    GenTextures(one: i32, name: &mut u32);
    DeleteTextures(one: i32, name: &u32);
    IsTexture(name: u32) -> u8;
    BindTexture(target: u32, name: u32);
    TexParameteri(target: u32, name: u32, value: u32);
    GetTexParameteriv(target: u32, name: u32, value: &mut i32);
    GetTexLevelParameteriv(target: u32, level: i32, name: u32, value: &mut i32);
    [unsafe] GetTexImage(target: u32, level: i32, format: u32, kind: u32, to: *mut u8);
    [unsafe] TexImage2D(target: u32, level: i32, internal: u32, w: i32, h: i32, border: i32, format: u32, kind: u32, from: *const u8);
    [unsafe] TexSubImage1D(target: u32, level: i32, x: i32, w: i32, format: u32, kind: u32, from: *const u8);
    [unsafe] TexSubImage2D(target: u32, level: i32, x: i32, y: i32, w: i32, h: i32, format: u32, kind: u32, from: *const u8);
    [unsafe] TexSubImage3D(
        target: u32, level: i32, x: i32, y: i32, z: i32, w: i32, h: i32, d: i32, format: u32, kind: u32, from: *const u8
    );
    CopyImageSubData(
        from: u32, from_target: u32, from_level: i32, from_x: i32, from_y: i32, from_z: i32,
        to: u32, to_target: u32, to_level: i32, to_x: i32, to_y: i32, to_z: i32, w: i32, h: i32, d: i32
    );
    [unsafe] EGLImageTargetTexture2DOES(target: u32, image: usize);

    IsRenderbuffer(name: u32) -> u8;
    BindRenderbuffer(target: u32, name: u32);
    GetRenderbufferParameteriv(target: u32, name: u32, value: &mut i32);
    GenFramebuffers(one: i32, name: &mut u32);
    DeleteFramebuffers(one: i32, name: &u32);
    BindFramebuffer(target: u32, name: u32);
    FramebufferRenderbuffer(target: u32, attachment: u32, kind: u32, name: u32);
    FramebufferTexture2D(target: u32, attachment: u32, kind: u32, name: u32, level: i32);
    FramebufferTextureLayer(target: u32, attachment: u32, name: u32, level: i32, layer: i32);
    GetFramebufferAttachmentParameteriv(target: u32, attachment: u32, name: u32, value: &mut i32);
    ReadBuffer(attachment: u32);
    DrawBuffers(one: i32, attachment: &u32);
    [unsafe] ReadPixels(x: i32, y: i32, w: i32, h: i32, format: u32, kind: u32, to: *mut u8);
    BlitFramebuffer(x0: i32, y0: i32, x1: i32, y1: i32, u0: i32, v0: i32, u1: i32, v1: i32, mask: u32, filter: u32);

    [unsafe] CreateShaderProgramv(stage: u32, one: i32, source: &*const c_char) -> u32;
    DeleteProgram(program: u32);
    UseProgram(program: u32);
    BindImageTexture(unit: u32, name: u32, level: i32, is_layered: u8, layer: i32, access: u32, format: u32);
    DispatchCompute(x: u32, y: u32, z: u32);
    MemoryBarrier(kinds: u32);

    FenceSync(condition: u32, flags: u32) -> usize;
    IsSync(sync: usize) -> u8;
    DeleteSync(sync: usize);
    WaitSync(sync: usize, flags: u32, timeout: u64);
    ClientWaitSync(sync: usize, flags: u32, nanoseconds: u64) -> u32;

    GetUnsignedBytevEXT(name: u32, uuid: &mut [u8; 16]);
    GetUnsignedBytei_vEXT(name: u32, index: u32, uuid: &mut [u8; 16]);
    CreateMemoryObjectsEXT(one: i32, name: &mut u32);
    DeleteMemoryObjectsEXT(one: i32, name: &u32);
    MemoryObjectParameterivEXT(memory: u32, name: u32, value: &i32);
    ImportMemoryFdEXT(memory: u32, bytes: u64, kind: u32, fd: i32);
    ImportMemoryWin32HandleEXT(memory: u32, bytes: u64, kind: u32, handle: isize);
    BufferStorageMemEXT(target: u32, bytes: isize, memory: u32, offset: u64);
    TexStorageMem2DEXT(target: u32, levels: i32, internal: u32, w: i32, h: i32, memory: u32, offset: u64);
    TexStorageMem3DEXT(target: u32, levels: i32, internal: u32, w: i32, h: i32, d: i32, memory: u32, offset: u64);
    GenSemaphoresEXT(one: i32, name: &mut u32);
    DeleteSemaphoresEXT(one: i32, name: &u32);
    ImportSemaphoreFdEXT(semaphore: u32, kind: u32, fd: i32);
    ImportSemaphoreWin32HandleEXT(semaphore: u32, kind: u32, handle: isize);
    [unsafe] SignalSemaphoreEXT(name: u32, buffers: u32, which: *const u32, textures: u32, these: *const u32, layouts: *const u32);
    [unsafe] WaitSemaphoreEXT(name: u32, buffers: u32, which: *const u32, textures: u32, these: *const u32, layouts: *const u32);
}

/// Calls the context that is current on the calling thread. The other fields describe the session's own.
pub struct Gl {
    table: Table,
    pub(crate) is_es: bool,
    pub(crate) version: (u32, u32),
    extensions: Vec<String>,
    /// Those of the device and of its driver, if the context can import memory and copy from it.
    pub uuids: Option<[[u8; 16]; 2]>,
}

impl Gl {
    /// # Safety
    /// A context is current, and `find` gives null or its function of that name.
    pub(crate) unsafe fn load(find: impl Fn(*const c_char) -> *const c_void) -> Self {
        // SAFETY: by the caller's promise.
        let table = unsafe { Table::load(find) };
        let mut gl = Self { table, is_es: false, version: (0, 0), extensions: Vec::new(), uuids: None };
        let text = |text: *const c_char| {
            // SAFETY: OpenGL's strings are terminated.
            (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
        };
        gl.is_es = text(gl.GetString(VERSION)).is_some_and(|version| version.starts_with("OpenGL ES"));
        gl.version = (gl.integer(MAJOR_VERSION), gl.integer(MINOR_VERSION));
        gl.extensions =
            (0..gl.integer(NUM_EXTENSIONS)).filter_map(|index| text(gl.GetStringi(EXTENSIONS, index))).collect();
        if gl.imports("GL_EXT_memory_object") && gl.version >= if gl.is_es { (3, 2) } else { (4, 3) } {
            let (mut device, mut driver) = Default::default();
            gl.GetUnsignedBytei_vEXT(DEVICE_UUID_EXT, 0, &mut device);
            gl.GetUnsignedBytevEXT(DRIVER_UUID_EXT, &mut driver);
            gl.uuids = Some([device, driver]);
        }
        [PACK_ALIGNMENT, UNPACK_ALIGNMENT].into_iter().for_each(|alignment| gl.PixelStorei(alignment, 1));
        if !gl.is_es {
            gl.ClampColor(CLAMP_READ_COLOR, 0);
        }
        gl.take_error();
        gl
    }

    fn integer(&self, name: u32) -> u32 {
        fetch(|value| self.GetIntegerv(name, value)) as u32
    }

    pub(crate) fn has(&self, extension: &str) -> bool {
        self.extensions.iter().any(|name| name == extension)
    }

    /// Whether it has this extension for the system's own kind of handle.
    pub(crate) fn imports(&self, extension: &str) -> bool {
        self.has(&format!("{extension}_{}", if os::handles::HAS_DESCRIPTORS { "fd" } else { "win32" }))
    }

    /// The first error since the last call. A lost context has errors without end.
    pub(crate) fn take_error(&self) -> Option<u32> {
        (0..8).map(|_| self.GetError()).take_while(|&code| code != 0).reduce(|first, _| first)
    }

    /// Fails if a call has, since the last check.
    pub(crate) fn check(&self, deed: &str) -> Result<()> {
        self.take_error().map_or(Ok(()), |code| Err(Error::Failed(format!("OpenGL gave error {code:#x} as it {deed}"))))
    }

    pub fn flush(&self) {
        self.Flush();
    }

    pub fn finish(&self) {
        self.Finish();
    }
}

/// The value that a query writes, or 0.
pub(crate) fn fetch<T: Default>(query: impl FnOnce(&mut T)) -> T {
    let mut value = T::default();
    query(&mut value);
    value
}
