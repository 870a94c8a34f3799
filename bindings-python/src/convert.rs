//! Python values as text and JSON. What a model or a tool produced is never refused, so no call is lost.

use std::borrow::Cow;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use serde::ser::{Error as _, Serialize, Serializer};
use veyyon_platform::parse_token_count;
use veyyon_platform::python::Count;

/// A `str`. Lone surrogates become U+FFFD.
pub struct Text(pub String);

impl FromPyObject<'_, '_> for Text {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(value.cast::<PyString>()?.to_string_lossy().into_owned()))
    }
}

/// A sequence of `str`.
#[derive(Default)]
pub struct Texts(pub Vec<String>);

impl FromPyObject<'_, '_> for Texts {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if value.is_instance_of::<PyString>() {
            return Err(PyTypeError::new_err("expected a list of commands, not one string"));
        }
        value.try_iter()?.map(|item| Ok(item?.extract::<Text>()?.0)).collect::<PyResult<_>>().map(Self)
    }
}

/// A number of tokens, or text such as `50k`.
pub struct Budget(pub u64);

impl FromPyObject<'_, '_> for Budget {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match value.cast::<PyString>() {
            Ok(text) => Ok(Self(parse_token_count(&text.to_string_lossy())?)),
            Err(_) => Ok(Self(value.extract::<Count>()?.0)),
        }
    }
}

/// A tool's arguments or output: text as it is, bytes as UTF-8, `None` as nothing, anything else as JSON.
#[derive(Default)]
pub struct Payload(pub String);

impl FromPyObject<'_, '_> for Payload {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Some(text) = as_text(&value) {
            return Ok(Self(text.into_owned()));
        }
        let mut json = Vec::with_capacity(128);
        if !value.is_none() {
            // A value that holds itself leaves unfinished JSON, which the core answers as malformed arguments.
            let _ = serde_json::to_writer(&mut json, &Json::new(&value));
        }
        Ok(Self(String::from_utf8(json)?))
    }
}

fn as_text<'a>(value: &'a Bound<'_, PyAny>) -> Option<Cow<'a, str>> {
    match value.cast::<PyString>() {
        Ok(text) => Some(text.to_string_lossy()),
        Err(_) => value.cast::<PyBytes>().ok().map(|bytes| String::from_utf8_lossy(bytes.as_bytes())),
    }
}

/// Any value as JSON. Pydantic models and dataclasses give their fields, and other objects their `str()`.
pub struct Json<'py> {
    value: Bound<'py, PyAny>,
    depth: u8,
}

const MAX_DEPTH: u8 = 128;

impl<'py> Json<'py> {
    pub fn new(value: &Bound<'py, PyAny>) -> Self {
        Self { value: value.clone(), depth: 0 }
    }

    /// The nearest value that JSON has a form for.
    fn simpler(&self) -> PyResult<Bound<'py, PyAny>> {
        let (value, py) = (&self.value, self.value.py());
        if value.cast::<PyMapping>().is_ok() {
            py.get_type::<PyDict>().call1((value,))
        } else if value.hasattr("model_dump")? {
            value.call_method0("model_dump")
        } else if let Some(fields) = value.getattr_opt("__dataclass_fields__")? {
            let plain = PyDict::new(py);
            for name in fields.try_iter()? {
                let name = name?.cast_into::<PyString>()?;
                plain.set_item(&name, value.getattr_opt(&name)?)?;
            }
            Ok(plain.into_any())
        } else {
            Ok(value.str()?.into_any())
        }
    }
}

impl<'py> Serialize for Json<'py> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let value = &self.value;
        let inner = |value: Bound<'py, PyAny>| Json { value, depth: self.depth + 1 };
        if self.depth > MAX_DEPTH {
            Err(S::Error::custom("the value is nested too deeply, or holds itself"))
        } else if let Some(text) = as_text(value) {
            out.serialize_str(&text)
        } else if let Ok(dict) = value.cast::<PyDict>() {
            // A copy, because `str()` of an item, or another thread meanwhile, may change the dict.
            let dict = dict.copy().map_err(S::Error::custom)?;
            out.collect_map(dict.iter().map(|(key, value)| (Key(key), inner(value))))
        } else if value.is_none() {
            out.serialize_none()
        } else if let Ok(flag) = value.cast::<PyBool>() {
            out.serialize_bool(flag.is_true())
        } else if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
            match value.extract::<i64>() {
                Ok(number) => out.serialize_i64(number),
                Err(_) => match value.extract::<u64>() {
                    Ok(number) => out.serialize_u64(number),
                    Err(_) => out.serialize_f64(value.extract().unwrap_or(f64::MAX)),
                },
            }
        } else if let Ok(list) = value.cast::<PyList>() {
            out.collect_seq(list.iter().map(inner))
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            out.collect_seq(tuple.iter().map(inner))
        } else {
            inner(self.simpler().map_err(S::Error::custom)?).serialize(out)
        }
    }
}

struct Key<'py>(Bound<'py, PyAny>);

impl Serialize for Key<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match as_text(&self.0) {
            Some(text) => out.serialize_str(&text),
            None => out.serialize_str(&self.0.str().map_err(S::Error::custom)?.to_string_lossy()),
        }
    }
}

/// A JSON text as dicts and lists.
pub fn loads<'py>(py: Python<'py>, json: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("json")?.call_method1("loads", (json,))
}
