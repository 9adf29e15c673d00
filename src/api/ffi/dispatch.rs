//! The table through which the ICD loader calls us. Every slot is named exactly once, or this doesn't compile.

macro_rules! table {
    (
        offered { $($path:path: $($offered:ident)+;)+ }
        refused { $($code:ident, $why:literal: $($refused:ident)+;)+ }
    ) => {
        static DISPATCH: opencl_sys::cl_icd::cl_icd_dispatch = opencl_sys::cl_icd::cl_icd_dispatch {
            $($($offered: {
                use $path as module;
                Some(module::$offered)
            },)+)+
            $($($refused: $crate::api::ffi::refusal!($refused, $code, $why),)+)+
        };
    };
}
pub(in crate::api) use table;
