use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyMapping, PyString, PyType};
use veyyon_platform::{self as veyyon, Error, LoadedConfig};

use crate::convert::{Json, loads};
use crate::guarded;

/// A checked and compiled config, which any number of sessions can share.
///
/// `source` is a dict, JSON or TOML text, or the path of a JSON or TOML file.
#[pyclass(module = "veyyon", frozen)]
pub struct Config(pub LoadedConfig);

/// Every setting has an `=`, and a file's name has its extension.
fn is_toml(text: &str) -> bool {
    text.contains('=') && ![".json", ".toml"].iter().any(|extension| text.to_lowercase().ends_with(extension))
}

/// Loads whatever Python gives as a config.
pub fn load(source: Option<&Bound<'_, PyAny>>) -> PyResult<LoadedConfig> {
    let Some(source) = source else { return guarded(|| veyyon::load(veyyon::Config::default())) };
    if let Ok(config) = source.cast::<Config>() {
        return Ok(config.get().0.clone());
    }
    let text = source.cast::<PyString>().ok().map(|text| text.to_string_lossy());
    let text = text.as_deref().map(|text| text.trim_start_matches('\u{feff}').trim_start());
    let config = if let Some(json) = text.filter(|text| text.starts_with('{')) {
        guarded(|| veyyon::Config::from_json(json))?
    } else if let Some(toml) = text.filter(|text| is_toml(text)) {
        guarded(|| veyyon::config_from_toml(toml))?
    } else if source.cast::<PyMapping>().is_ok() {
        guarded(|| veyyon::Config::read(Json::new(source)))?
    } else {
        let wrong = |_| {
            PyTypeError::new_err("a config is a dict, a veyyon.Config, JSON or TOML text or a file's path")
        };
        let path: PathBuf = source.extract().map_err(wrong)?;
        guarded(|| veyyon::read_config(&path))?
    };
    guarded(|| veyyon::load(config))
}

impl Config {
    fn json(&self) -> PyResult<String> {
        Ok(serde_json::to_string(self.0.config()).map_err(|error| Error::config(error.to_string()))?)
    }
}

#[pymethods]
impl Config {
    #[new]
    #[pyo3(signature = (source=None))]
    fn new(source: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        load(source).map(Self)
    }

    /// What loaded but has no effect.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings().to_vec()
    }

    /// Every setting, with the defaults filled in.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        loads(py, &self.json()?)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Config({})", self.to_dict(py)?.repr()?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (String,))> {
        Ok((py.get_type::<Self>(), (self.json()?,)))
    }
}
