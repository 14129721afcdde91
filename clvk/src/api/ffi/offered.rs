//! A handle that the application offers for import. It stays the application's unless the import succeeds.

use std::ffi::c_int;
use std::mem::ManuallyDrop;

use opencl_sys::CL_INVALID_VALUE;
use os::handles::{Borrowed, Descriptor};

use crate::error::{Result, error, fail};

/// What a property's value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Descriptor,
    Win32,
    Win32Name,
}

pub enum Offered {
    Descriptor(ManuallyDrop<Descriptor>),
    /// A number that is no open descriptor.
    Closed(c_int),
    Win32(isize),
    /// With its closing zero. It is empty for null.
    Win32Name(Vec<u16>),
}

impl Offered {
    /// The descriptor -1.
    pub const NONE: Self = Self::Closed(-1);

    pub fn descriptor(number: c_int) -> Self {
        // SAFETY: the application leaves it open during the call, and it is dropped only once it has been given up.
        unsafe { Descriptor::from_raw(number) }.map(ManuallyDrop::new).map_or(Self::Closed(number), Self::Descriptor)
    }

    /// # Safety
    /// A name is null, or the address of terminated UTF-16.
    pub unsafe fn from_property(form: Form, value: u64) -> Self {
        match form {
            // Applications widen the `int` both with and without its sign.
            Form::Descriptor => Self::descriptor(value as c_int),
            Form::Win32 => Self::Win32(value as isize),
            Form::Win32Name if value == 0 => Self::Win32Name(Vec::new()),
            Form::Win32Name => {
                let start = std::ptr::with_exposed_provenance::<u16>(value as usize);
                // SAFETY: by the caller's promise.
                let letters = (0..).map(|index| unsafe { start.add(index).read_unaligned() });
                Self::Win32Name(letters.take_while(|&letter| letter != 0).chain([0]).collect())
            }
        }
    }

    pub fn borrow(&self) -> Result<Borrowed<'_>> {
        self.borrow_optional()?.ok_or_else(|| error!(CL_INVALID_VALUE, "-1 is not an open file descriptor"))
    }

    /// As [`Offered::borrow`], where the descriptor -1 stands for none.
    pub fn borrow_optional(&self) -> Result<Option<Borrowed<'_>>> {
        Ok(Some(match self {
            Self::Closed(-1) => return Ok(None),
            Self::Closed(number) => fail!(CL_INVALID_VALUE, "{number} is not an open file descriptor"),
            Self::Descriptor(descriptor) => Borrowed::Descriptor(descriptor),
            Self::Win32(0 | -1) => fail!(CL_INVALID_VALUE, "the Win32 handle is null or INVALID_HANDLE_VALUE"),
            Self::Win32(handle) => Borrowed::Win32(*handle),
            Self::Win32Name(name) if name.len() < 2 => fail!(CL_INVALID_VALUE, "the handle's name is null or empty"),
            Self::Win32Name(name) => Borrowed::Win32Name(name),
        }))
    }

    /// Ends a successful import. That makes a descriptor the driver's, and Vulkan has a duplicate. A Win32 handle stays
    /// the application's.
    pub fn accept(self) {
        if let Self::Descriptor(descriptor) = self {
            drop(ManuallyDrop::into_inner(descriptor));
        }
    }
}
