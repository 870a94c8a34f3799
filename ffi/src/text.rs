//! Strings in and out.

use std::ffi::c_char;
use std::{ptr, slice};

use serde::Serialize;

use crate::status::{Failure, VEYYON_ERROR_UTF8};

/// UTF-8 that you lend for the length of a call. It needs no final NUL. Where a string is optional,
/// a null `ptr` means none.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct veyyon_str {
    pub ptr: *const c_char,
    pub len: usize,
}

/// UTF-8 that you own, until `veyyon_text_free`. A NUL follows the `len` bytes.
#[repr(C)]
pub struct veyyon_text {
    pub ptr: *mut c_char,
    pub len: usize,
}

/// Frees the text and zeroes it. A null pointer or a zeroed text is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_text_free(text: Option<&mut veyyon_text>) {
    let Some(text) = text.filter(|text| !text.ptr.is_null()) else { return };
    drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(text.ptr.cast::<u8>(), text.len + 1)) });
    *text = veyyon_text::NONE;
}

impl veyyon_str {
    pub(crate) unsafe fn bytes<'a>(self, name: &str) -> Result<&'a [u8], Failure> {
        if self.ptr.is_null() {
            return Err(Failure::null(name));
        }
        Ok(unsafe { slice::from_raw_parts(self.ptr.cast(), self.len) })
    }

    pub(crate) unsafe fn required<'a>(self, name: &str) -> Result<&'a str, Failure> {
        str::from_utf8(unsafe { self.bytes(name) }?).map_err(|error| Failure {
            status: VEYYON_ERROR_UTF8,
            message: format!("`{name}` is not UTF-8: {error}"),
        })
    }

    pub(crate) unsafe fn optional<'a>(self, name: &str) -> Result<Option<&'a str>, Failure> {
        if self.ptr.is_null() && self.len == 0 { Ok(None) } else { unsafe { self.required(name) }.map(Some) }
    }
}

impl veyyon_text {
    pub(crate) const NONE: Self = Self { ptr: ptr::null_mut(), len: 0 };

    pub(crate) fn new(mut text: String) -> Self {
        let len = text.len();
        text.reserve_exact(1);
        text.push('\0');
        Self { ptr: Box::into_raw(text.into_boxed_str()).cast(), len }
    }

    pub(crate) fn json(value: &(impl Serialize + ?Sized)) -> Self {
        Self::new(to_json(value))
    }
}

pub(crate) fn to_json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("the vocabulary has only text as keys")
}
