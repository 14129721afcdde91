//! What the examples share: OpenCL, opened by name so that they run on any vendor's driver, and a PNG writer.

use std::ffi::{CStr, CString, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

static API: OnceLock<cl_icd_dispatch> = OnceLock::new();

pub fn api() -> &'static cl_icd_dispatch {
    API.get().expect("OpenCl::open comes first")
}

fn load() -> Result<cl_icd_dispatch> {
    // SAFETY: the loader is fit to open in any process. The table is all optional function pointers, and each symbol
    // is read with the type that the OpenCL headers give it.
    unsafe {
        let library = Box::leak(Box::new(
            os::places::open_first(os::places::NAMES.opencl, |name| Library::new(name))
                .context("opening the OpenCL loader")?,
        ));
        let mut table: cl_icd_dispatch = std::mem::zeroed();
        macro_rules! look_up {
            ($($name:ident)*) => { $(table.$name = library.get(stringify!($name).as_bytes()).ok().map(|found| *found);)* };
        }
        look_up! {
            clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateContext clCreateCommandQueue
            clCreateProgramWithSource clBuildProgram clGetProgramBuildInfo clCreateKernel clSetKernelArg clCreateBuffer
            clCreateImage clCreateImageWithProperties clEnqueueNDRangeKernel clEnqueueReadImage clFinish
            clGetExtensionFunctionAddressForPlatform clReleaseProgram clReleaseKernel clReleaseMemObject
            clReleaseCommandQueue clReleaseContext clCreateProgramWithBuiltInKernels clEnqueueReadBuffer
            clCreateFromGLTexture clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects
        }
        Ok(table)
    }
}

/// Calls an entry point and turns its code into a `Result`. With `cl =>`, it is one of an extension, of the type given.
macro_rules! call {
    ($name:ident($($arg:expr),*)) => {
        $crate::common::check(stringify!($name), $crate::common::api().$name.expect(stringify!($name))($($arg),*))
    };
    ($cl:expr => $name:ident as $type:ident($($arg:expr),*)) => {
        $crate::common::check(stringify!($name), $cl.extension::<$type>(stringify!($name)).expect(stringify!($name))($($arg),*))
    };
}

/// As [`call`], for the entry points that return an object and whose last argument, left out here, takes the code.
macro_rules! create {
    ($name:ident($($arg:expr),*)) => {{
        let mut code = 0;
        let object = $crate::common::api().$name.expect(stringify!($name))($($arg,)* &mut code);
        $crate::common::check(stringify!($name), code).map(|()| object)
    }};
    ($cl:expr => $name:ident as $type:ident($($arg:expr),*)) => {{
        let mut code = 0;
        let object = $cl.extension::<$type>(stringify!($name)).expect(stringify!($name))($($arg,)* &mut code);
        $crate::common::check(stringify!($name), code).map(|()| object)
    }};
}

pub(crate) use {call, create};

pub fn check(name: &str, code: cl_int) -> Result<()> {
    ensure!(code == CL_SUCCESS, "{name} failed with error {code}");
    Ok(())
}

/// Asks a `clGet*Info` function for a value's size and then for its bytes.
fn query(get: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<Vec<u8>> {
    let mut size = 0;
    get(0, null_mut(), &mut size)?;
    let mut bytes = vec![0; size];
    get(size, bytes.as_mut_ptr().cast(), null_mut()).map(|()| bytes)
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned()
}

/// One device, with a context and an in-order queue.
pub struct OpenCl {
    platform: cl_platform_id,
    pub device: cl_device_id,
    pub context: cl_context,
    pub queue: cl_command_queue,
}

impl OpenCl {
    /// Opens the first device that has `extension`, on a platform whose name contains `platform_name`.
    pub fn open(platform_name: &str, extension: &str) -> Result<Self> {
        Self::open_with(platform_name, extension, &[])
    }

    /// With these pairs among the context's properties.
    pub fn open_with(platform_name: &str, extension: &str, properties: &[isize]) -> Result<Self> {
        let table = load()?;
        API.get_or_init(|| table);
        let (mut platforms, mut count) = ([null_mut(); 16], 0);
        // SAFETY: each list has the room that is stated, and each handle comes from the call before.
        unsafe {
            call!(clGetPlatformIDs(16, platforms.as_mut_ptr(), &mut count))
                .context("no OpenCL driver is registered: install one, or set OCL_ICD_VENDORS to its library")?;
            for platform in platforms.into_iter().take(count as usize) {
                let name =
                    text(query(|size, to, used| call!(clGetPlatformInfo(platform, CL_PLATFORM_NAME, size, to, used)))?);
                let mut device = null_mut();
                let found = call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())).is_ok();
                if found && name.contains(platform_name) && device_has(device, extension) {
                    println!("OpenCL: {} on {name}", text(device_info(device, CL_DEVICE_NAME)?));
                    let properties = [properties, &[CL_CONTEXT_PLATFORM, platform.addr() as isize, 0]].concat();
                    let context = create!(clCreateContext(properties.as_ptr(), 1, &device, None, null_mut()))?;
                    let queue = create!(clCreateCommandQueue(context, device, 0))?;
                    return Ok(Self { platform, device, context, queue });
                }
            }
        }
        bail!("no OpenCL device has {extension}")
    }

    /// # Safety
    /// `F` is the function's optional pointer type.
    pub unsafe fn extension<F: Copy>(&self, name: &str) -> F {
        let name = CString::new(name).expect("a function's name");
        let look_up = api().clGetExtensionFunctionAddressForPlatform.expect("an OpenCL 1.2 loader");
        // SAFETY: the name is terminated, and the caller vouches for the type.
        unsafe { std::mem::transmute_copy(&look_up(self.platform, name.as_ptr())) }
    }

    pub fn kernel(&self, source: &str, name: &CStr) -> Result<cl_kernel> {
        // SAFETY: the source has the length given, and the handles are live.
        unsafe {
            let program = create!(clCreateProgramWithSource(
                self.context,
                1,
                [source.as_ptr().cast()].as_mut_ptr(),
                &source.len()
            ))?;
            if let Err(error) = call!(clBuildProgram(program, 0, null(), null(), None, null_mut())) {
                let log = query(|size, to, used| {
                    call!(clGetProgramBuildInfo(program, self.device, CL_PROGRAM_BUILD_LOG, size, to, used))
                });
                bail!("{error}\n{}", text(log?));
            }
            let kernel = create!(clCreateKernel(program, name.as_ptr()));
            call!(clReleaseProgram(program)).and(kernel)
        }
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { call!(clFinish(self.queue)) }
    }
}

impl Drop for OpenCl {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference to each.
        let _ = unsafe { call!(clReleaseCommandQueue(self.queue)).and(call!(clReleaseContext(self.context))) };
    }
}

pub fn device_info(device: cl_device_id, name: cl_device_info) -> Result<Vec<u8>> {
    // SAFETY: a bad handle is refused, and `query` gives room for the answer.
    query(|size, to, used| unsafe { call!(clGetDeviceInfo(device, name, size, to, used)) })
}

pub fn device_has(device: cl_device_id, extension: &str) -> bool {
    device_info(device, CL_DEVICE_EXTENSIONS).is_ok_and(|list| text(list).split(' ').any(|name| name == extension))
}

/// # Safety
/// `kernel` is live, and if the argument is a memory object then so is `value`.
pub unsafe fn set_arg<T>(kernel: cl_kernel, index: u32, value: T) -> Result<()> {
    // SAFETY: the value has the size given.
    unsafe { call!(clSetKernelArg(kernel, index, size_of::<T>(), (&raw const value).cast())) }
}

pub fn image_2d(width: usize, height: usize) -> cl_image_desc {
    // SAFETY: the description is integers and a pointer.
    let nothing: cl_image_desc = unsafe { std::mem::zeroed() };
    cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE2D, image_width: width, image_height: height, ..nothing }
}

/// Writes a picture of RGBA pixels.
pub fn write_png(path: &Path, width: u32, pixels: &[[u8; 4]]) -> Result<()> {
    let file = std::fs::File::create(path).with_context(|| format!("creating {}", path.display()))?;
    let mut encoder = png::Encoder::new(std::io::BufWriter::new(file), width, pixels.len() as u32 / width);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}
