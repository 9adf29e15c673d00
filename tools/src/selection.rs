//! The environment variables that make one driver a program's only OpenCL platform. The tests use this file too.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The variables that select the OpenCL driver `library`, and offer it the lavapipe that `tools/setup` unpacked.
pub fn variables(library: &Path) -> Vec<(&'static str, OsString)> {
    // ocl-icd takes a library in OCL_ICD_VENDORS. The Khronos loader finds no folder there, and so loads only
    // OCL_ICD_FILENAMES.
    let mut variables = vec![("OCL_ICD_VENDORS", library.into()), ("OCL_ICD_FILENAMES", library.into())];
    variables.extend(added_vulkan_drivers().map(|files| ("VK_ADD_DRIVER_FILES", files)));
    variables
}

/// The Vulkan loader ignores these where the user has named drivers in `VK_DRIVER_FILES`.
fn added_vulkan_drivers() -> Option<OsString> {
    let data = env::var_os("XDG_DATA_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let lavapipe = data.or_else(|| Some(env::home_dir()?.join(".local/share")))?.join("vulcl/lavapipe/icd.json");
    let mut files: Vec<PathBuf> = env::var_os("VK_ADD_DRIVER_FILES").iter().flat_map(env::split_paths).collect();
    if !lavapipe.is_file() || files.contains(&lavapipe) {
        return None;
    }
    files.push(lavapipe);
    env::join_paths(files).ok()
}
