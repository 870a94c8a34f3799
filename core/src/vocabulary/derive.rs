//! Attribute aliases that give one Rust definition its JSON, Python and Swift forms.

/// A struct that crosses every language boundary.
macro_rules! record {
    ($(#[$meta:meta])* pub struct $name:ident $body:tt) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
        #[cfg_attr(feature = "python", pyo3::pyclass(module = "veyyon", frozen, eq, get_all, from_py_object))]
        #[serde(deny_unknown_fields)]
        $(#[$meta])*
        pub struct $name $body

        #[cfg(feature = "python")]
        python_record!($name $body);
    };
}

/// A section of the config. Python gives these as dicts, so they need no class.
macro_rules! section {
    ($(#[$meta:meta])* pub struct $name:ident $body:tt) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
        #[serde(default, deny_unknown_fields)]
        $(#[$meta])*
        pub struct $name $body
    };
}

/// An enum whose variants carry named fields. In JSON the variant is the `type` key.
macro_rules! tagged {
    // In Python each input is a method of the session, so it needs no class.
    ($(#[$meta:meta])* pub enum Input $body:tt) => {
        tagged!(@define $(#[$meta])* pub enum Input $body);
    };
    ($(#[$meta:meta])* pub enum $name:ident $body:tt) => {
        tagged! {
            @define
            #[cfg_attr(feature = "python", pyo3::pyclass(module = "veyyon", frozen, eq, from_py_object))]
            $(#[$meta])*
            pub enum $name $body
        }

        #[cfg(feature = "python")]
        python_methods!($name {});
    };
    (@define $(#[$meta:meta])* pub enum $name:ident $body:tt) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[cfg_attr(feature = "uniffi", derive(uniffi::Enum))]
        #[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
        $(#[$meta])*
        pub enum $name $body
    };
}

/// An enum of plain words, each with one spelling for JSON, Python and people.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[cfg_attr(feature = "uniffi", derive(uniffi::Enum), uniffi::export(Display))]
        $(#[$meta])*
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)+ }

        impl $name {
            /// Every value, in order of declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The spelling in JSON and in commands.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        #[cfg(feature = "python")]
        python_word!($name $($word)+);

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(word: &str) -> crate::Result<Self> {
                match word {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(crate::Error::input(crate::suggest::unknown("value", word, &[$($word),+]))),
                }
            }
        }
    };
}

/// What every Python class of the vocabulary has, and then its own methods.
#[cfg(feature = "python")]
macro_rules! python_methods {
    ($name:ident { $($own:tt)* }) => {
        #[pyo3::pymethods]
        impl $name {
            fn __repr__(slf: &pyo3::Bound<'_, Self>) -> pyo3::PyResult<String> {
                crate::python::repr(slf.as_any())
            }

            fn __reduce__<'py>(slf: &pyo3::Bound<'py, Self>) -> pyo3::PyResult<crate::python::Reduced<'py>> {
                crate::python::reduce(slf.as_any())
            }

            $($own)*
        }
    };
}

/// A record's constructor and its fields for `match`. Hosts build the two records of counts, so these have defaults.
#[cfg(feature = "python")]
macro_rules! python_record {
    (Usage $body:tt) => {
        python_record!(@counts Usage $body (input, output, cache_read = Count(0), cache_write = Count(0))
            "(input, output, cache_read=0, cache_write=0)");
    };
    (ContextSlots $body:tt) => {
        python_record!(@counts ContextSlots $body (
            system_rules = Count(0), goal_card = Count(0), active_instructions = Count(0),
            fresh_tail = Count(0), compaction_prefix = Count(0), retrieved_detail = Count(0)
        ) "(system_rules=0, goal_card=0, active_instructions=0, fresh_tail=0, compaction_prefix=0, retrieved_detail=0)");
    };
    (@counts $name:ident { $($(#[$meta:meta])* pub $field:ident: $type:ty,)+ } $signature:tt $text:tt) => {
        const _: () = {
            use crate::python::Count;
            python_record!(@with $name [$($field)+]
                #[new]
                #[pyo3(signature = $signature, text_signature = $text)]
                fn py_new($($field: Count),+) -> Self {
                    Self { $($field: $field.0),+ }
                }
            );
        };
    };
    (@with $name:ident [$($field:ident)+] $($new:tt)+) => {
        python_methods!($name {
            $($new)+

            #[classattr]
            fn __match_args__(py: pyo3::Python<'_>) -> pyo3::PyResult<pyo3::Bound<'_, pyo3::types::PyTuple>> {
                pyo3::types::PyTuple::new(py, [$(stringify!($field)),+])
            }
        });
    };
    ($name:ident { $($(#[$meta:meta])* pub $field:ident: $type:ty,)+ }) => {
        python_record!(@with $name [$($field)+]
            #[new]
            #[allow(clippy::too_many_arguments)]
            fn py_new($($field: $type),+) -> Self {
                Self { $($field),+ }
            }
        );
    };
}

/// A word reaches Python as a member of an enum of strings, and any string with its spelling comes back as it.
#[cfg(feature = "python")]
macro_rules! python_word {
    ($name:ident $($word:literal)+) => {
        impl crate::python::Word for $name {
            fn class() -> &'static crate::python::WordClass {
                static CLASS: crate::python::WordClass =
                    crate::python::WordClass::new(stringify!($name), &[$($word),+]);
                &CLASS
            }
        }

        impl<'py> pyo3::IntoPyObject<'py> for $name {
            type Target = pyo3::PyAny;
            type Output = pyo3::Bound<'py, pyo3::PyAny>;
            type Error = pyo3::PyErr;

            fn into_pyobject(self, py: pyo3::Python<'py>) -> pyo3::PyResult<Self::Output> {
                <Self as crate::python::Word>::class().member(py, self as usize)
            }
        }

        impl pyo3::FromPyObject<'_, '_> for $name {
            type Error = pyo3::PyErr;

            fn extract(word: pyo3::Borrowed<'_, '_, pyo3::PyAny>) -> pyo3::PyResult<Self> {
                Ok(word.extract::<std::borrow::Cow<'_, str>>()?.parse()?)
            }
        }
    };
}
