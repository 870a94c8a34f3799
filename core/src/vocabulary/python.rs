//! What the attribute aliases need to give the vocabulary its Python form.

use pyo3::exceptions::{PyException, PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyFloat, PyInt, PyString, PyTuple, PyType};

use super::Error;

/// A `words!` enum as a Python enum of strings. It is built at first use, because `enum` is slow to import.
pub struct WordClass {
    name: &'static str,
    words: &'static [&'static str],
    built: PyOnceLock<(Py<PyAny>, Vec<Py<PyAny>>)>,
}

/// An enum that has a `WordClass`.
pub trait Word {
    fn class() -> &'static WordClass;
}

impl WordClass {
    pub(crate) const fn new(name: &'static str, words: &'static [&'static str]) -> Self {
        Self { name, words, built: PyOnceLock::new() }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn get<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(self.build(py)?.0.bind(py).clone())
    }

    pub(crate) fn member<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyAny>> {
        Ok(self.build(py)?.1[index].bind(py).clone())
    }

    fn build(&self, py: Python<'_>) -> PyResult<&(Py<PyAny>, Vec<Py<PyAny>>)> {
        self.built.get_or_try_init(py, || {
            let constant = |word: &str| word.to_uppercase().replace(['-', ' ', '.'], "_");
            let members: Vec<_> = self.words.iter().map(|word| (constant(word), word)).collect();
            let text = py.get_type::<PyString>();
            let options = [("module", "veyyon")].into_py_dict(py)?;
            options.set_item("type", &text)?;
            let class = py.import("enum")?.call_method("Enum", (self.name, members), Some(&options))?;
            for method in ["__str__", "__format__", "__repr__"] {
                class.setattr(method, text.getattr(method)?)?;
            }
            let members = class.try_iter()?.map(|member| Ok(member?.unbind())).collect::<PyResult<_>>()?;
            Ok((class.unbind(), members))
        })
    }
}

/// A count of tokens or milliseconds, or a turn's number. A float is rounded down.
#[derive(Clone, Copy)]
pub struct Count(pub u64);

impl FromPyObject<'_, '_> for Count {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        value.extract().map(Self).or_else(|error: PyErr| match value.cast::<PyFloat>() {
            Ok(float) if (0.0..u64::MAX as f64).contains(&float.value()) => Ok(Self(float.value() as u64)),
            Err(_) if !value.is_instance_of::<PyInt>() => Err(error),
            _ => Err(Error::input("a count, a time or a turn must be from 0 to 2**64 - 1").into()),
        })
    }
}

fn fields<'py>(value: &Bound<'py, PyAny>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
    let names: Vec<String> = value.getattr("__match_args__")?.extract()?;
    names.into_iter().map(|name| value.getattr(&name).map(|field| (name, field))).collect()
}

pub(crate) fn repr(value: &Bound<'_, PyAny>) -> PyResult<String> {
    let shown = fields(value)?.into_iter().map(|(name, field)| Ok(format!("{name}={}", field.repr()?)));
    Ok(format!("{}({})", value.get_type().qualname()?, shown.collect::<PyResult<Vec<_>>>()?.join(", ")))
}

pub(crate) type Reduced<'py> = (Bound<'py, PyType>, Bound<'py, PyTuple>);

pub(crate) fn reduce<'py>(value: &Bound<'py, PyAny>) -> PyResult<Reduced<'py>> {
    Ok((value.get_type(), PyTuple::new(value.py(), fields(value)?.into_iter().map(|(_, field)| field))?))
}

/// The exception classes, by name. `Error` is the base of the rest.
pub fn exceptions<'py>(py: Python<'py>) -> PyResult<&'static [(&'static str, Py<PyType>)]> {
    static CLASSES: PyOnceLock<Vec<(&str, Py<PyType>)>> = PyOnceLock::new();
    let classes = CLASSES.get_or_try_init(py, || {
        let mut classes = Vec::new();
        let mut add = |name, bases: &[&Bound<'py, PyType>], doc| {
            let body = [("__module__", "veyyon"), ("__doc__", doc)].into_py_dict(py)?;
            let class = py.get_type::<PyType>().call1((name, PyTuple::new(py, bases)?, body))?;
            let class = class.cast_into::<PyType>()?;
            classes.push((name, class.clone().unbind()));
            PyResult::Ok(class)
        };
        let value = &py.get_type::<PyValueError>();
        let base = &add("Error", &[&py.get_type::<PyException>()], "The base of Veyyon's exceptions.")?;
        add("ConfigError", &[base, value], "The config has an unknown key, a wrong value or a bad rule.")?;
        let input = &add("InputError", &[base, value], "An input is malformed. The session is unchanged.")?;
        add("UnknownIdError", &[input], "That turn, call, request or option was never issued.")?;
        add("LimitError", &[input], "An input is past a stated limit.")?;
        let snapshot = &add("SnapshotError", &[base, value], "A snapshot or a session file is damaged.")?;
        add("NewerVersionError", &[snapshot], "A snapshot or a session file comes from a newer release.")?;
        let os = &py.get_type::<PyOSError>();
        let storage = &add("StorageError", &[base, os], "A file could not be read or written.")?;
        add("LockedError", &[storage], "Another writer holds the session file.")?;
        add("InternalError", &[base], "A fault in Veyyon itself.")?;
        PyResult::Ok(classes)
    })?;
    Ok(classes)
}

/// An exception of the class with that name in `exceptions`.
pub fn exception(name: &str, message: String) -> PyErr {
    Python::attach(|py| match exceptions(py) {
        Ok(classes) => {
            let (_, class) = classes.iter().find(|(known, _)| *known == name).unwrap_or(&classes[0]);
            PyErr::from_type(class.bind(py).clone(), message)
        }
        Err(error) => error,
    })
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let name = match error {
            Error::Config { .. } => "ConfigError",
            Error::Input { .. } => "InputError",
            Error::UnknownId { .. } => "UnknownIdError",
            Error::Limit { .. } => "LimitError",
            Error::Snapshot { .. } => "SnapshotError",
            Error::NewerVersion { .. } => "NewerVersionError",
            Error::Storage { .. } => "StorageError",
            Error::Locked { .. } => "LockedError",
        };
        exception(name, error.to_string())
    }
}
