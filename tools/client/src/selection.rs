//! The environment variables that make one driver a program's only OpenCL platform. The tests use this file too.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The file that names the driver to an ICD loader. An installed driver has one beside it.
pub const REGISTRATION: &str = "vulcl.icd";

/// This variable adds drivers to any selection, so remove it first. Emptying it won't do: that crashes PyOpenCL's
/// loader.
pub const FILENAMES: &str = "OCL_ICD_FILENAMES";

/// The variables that select the OpenCL driver `library`, and offer it the lavapipe that `tools/setup` unpacked.
pub fn variables(library: &Path) -> Vec<(&'static str, OsString)> {
    let registered = registered_library(&library.with_file_name(REGISTRATION)).and_then(|it| it.canonicalize().ok());
    let mut variables = if registered.is_some_and(|registered| registered == library) {
        // Every loader takes a folder. The CUDA toolkit's needs the slash at its end.
        vec![("OCL_ICD_VENDORS", library.with_file_name("").into())]
    } else {
        // ocl-icd takes a library in OCL_ICD_VENDORS. The Khronos and CUDA loaders find no folder there, and so load
        // only OCL_ICD_FILENAMES. A loader that takes both lists the driver twice.
        vec![("OCL_ICD_VENDORS", library.into()), (FILENAMES, library.into())]
    };
    variables.extend(added_vulkan_drivers().map(|files| ("VK_ADD_DRIVER_FILES", files)));
    variables
}

pub fn registered_library(registration: &Path) -> Option<PathBuf> {
    Some(OsStr::from_bytes(fs::read(registration).ok()?.trim_ascii_end()).into())
}

/// The folder into which `tools/setup` unpacks Vulkan drivers.
pub(crate) fn unpacked_drivers() -> Option<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(data.or_else(|| Some(env::home_dir()?.join(".local/share")))?.join("vulcl"))
}

fn unpacked_lavapipe() -> Option<PathBuf> {
    let manifest = unpacked_drivers()?.join("lavapipe/icd.json");
    manifest.is_file().then_some(manifest)
}

/// The Vulkan loader ignores these where the user has named drivers in `VK_DRIVER_FILES`.
pub fn added_vulkan_drivers() -> Option<OsString> {
    let lavapipe = unpacked_lavapipe()?;
    let mut files: Vec<PathBuf> = env::var_os("VK_ADD_DRIVER_FILES").iter().flat_map(env::split_paths).collect();
    if files.contains(&lavapipe) {
        return None;
    }
    files.push(lavapipe);
    env::join_paths(files).ok()
}
