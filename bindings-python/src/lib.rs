//! `veyyon._native`: sessions and the vocabulary, for the typed package around it.

#![forbid(unsafe_code)]

mod config;
mod convert;
mod session;

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use veyyon_platform as veyyon;
use veyyon_platform::python::{Word, exception, exceptions};

use crate::convert::{Json, Text};

/// Runs the core. pyo3 would raise a panic as a `BaseException`, which `except Exception` misses.
fn guarded<T>(work: impl FnOnce() -> veyyon::Result<T>) -> PyResult<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => Ok(result?),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str);
            let cause = cause.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
            Err(exception("InternalError", format!("a fault in Veyyon: {cause}")))
        }
    }
}

/// Reads a provider's usage report, or a whole response that holds one, as a dict, JSON text or the SDK's object.
#[pyfunction]
fn parse(format: veyyon::UsageFormat, raw: &Bound<'_, PyAny>) -> PyResult<veyyon::Usage> {
    if let Ok(text) = raw.cast::<PyString>() {
        return guarded(|| veyyon::Usage::from_json(format, &text.to_string_lossy()));
    }
    let raw =
        serde_json::to_value(Json::new(raw)).map_err(|error| veyyon::Error::input(error.to_string()))?;
    guarded(|| veyyon::Usage::parse(format, &raw))
}

/// The slash commands, for completion and help.
#[pyfunction]
fn commands() -> Vec<veyyon::CommandInfo> {
    veyyon::commands()
}

/// The slash command that a mistyped one most likely meant.
#[pyfunction]
fn nearest_command(text: Text) -> PyResult<Option<String>> {
    guarded(|| Ok(veyyon::nearest_command(&text.0)))
}

/// The text with control and bidirectional characters made visible, for a terminal.
#[pyfunction]
fn printable(text: Text) -> String {
    veyyon::printable(&text.0).into_owned()
}

/// The enums are built when first named, to keep the import quick.
#[pyfunction]
fn __getattr__<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    let classes = [
        veyyon::ApprovalPolicy::class(),
        veyyon::CheckState::class(),
        veyyon::Decision::class(),
        veyyon::EndReason::class(),
        veyyon::GoalStatus::class(),
        veyyon::Level::class(),
        veyyon::Mode::class(),
        veyyon::Origin::class(),
        veyyon::Outcome::class(),
        veyyon::RequestKind::class(),
        veyyon::Role::class(),
        veyyon::SandboxMode::class(),
        veyyon::Setting::class(),
        veyyon::StopReason::class(),
        veyyon::Tone::class(),
        veyyon::UsageFormat::class(),
    ];
    match classes.iter().find(|class| class.name() == name) {
        Some(class) => class.get(py),
        None => Err(PyAttributeError::new_err(format!("module 'veyyon' has no attribute '{name}'"))),
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use veyyon_platform::{
        Action, CheckView, CommandInfo, ContextPlan, ContextSlots, Effect, Finding, GoalView, Request,
        RequestOption, Segment, SessionView, TurnView, Usage, Verdict,
    };

    use super::*;
    #[pymodule_export]
    use super::{commands, config::Config, nearest_command, printable, session::Session};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let py = module.py();
        for (name, class) in exceptions(py)? {
            module.add(name, class)?;
        }
        module.add("OWN_TOOLS", PyTuple::new(py, veyyon::OWN_TOOLS)?)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        module.setattr("__getattr__", wrap_pyfunction!(__getattr__, module)?)?;
        // `__all__` would leave out the enums.
        module.delattr("__all__")?;
        let static_method = py.import("builtins")?.getattr("staticmethod")?;
        py.get_type::<Usage>().setattr("parse", static_method.call1((wrap_pyfunction!(parse, module)?,))?)
    }
}
