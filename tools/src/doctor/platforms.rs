//! Checks that the driver loads, that `vulcl run` can select it, and what programs find without `vulcl run`.

use super::probe::{Platforms, Probe};
use super::{Children, REINSTALL, Report};
use crate::run::LOADER_ADVICE;
use std::path::{Path, PathBuf};
use std::{env, fs};
use vulcl_client::selection::{self, registered_library};

const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";

/// Returns whether the driver loads.
pub fn check_driver(children: &Children, report: &mut Report) -> bool {
    let path = children.library.display();
    let finding = match children.ask::<String>(&mut children.probe(Probe::Driver)) {
        Ok(Ok(version)) if version.ends_with(concat!("vulcl ", env!("CARGO_PKG_VERSION"))) => {
            report.ok("driver", format!("{path}, {version}"));
            return true;
        }
        Ok(Ok(version)) => format!("{path} is of another release: {version}"),
        Ok(Err(why)) => format!("it can't be loaded: {why}"),
        Err(why) => format!("{path}: {why:#}"),
    };
    report.problem("driver", finding, REINSTALL);
    false
}

/// Whether `vulcl run` selects the driver under the loader that programs get.
pub fn check_loader(children: &Children, report: &mut Report) -> bool {
    let (finding, fix) = match children.ask(&mut children.selected(Probe::Platforms)) {
        Ok(Ok(Platforms { loader, names })) if names.first().is_some_and(|name| name == "vulcl") => {
            if names.iter().all(|name| name == "vulcl") {
                report.ok("loader", format!("{loader}, under which `vulcl run` selects vulcl"));
            } else {
                report.note(
                    "loader",
                    format!("{loader} lists {names:?} under `vulcl run`; to hide the others, {LOADER_ADVICE}"),
                );
            }
            return true;
        }
        Ok(Ok(Platforms { loader, names })) => (format!("{loader} lists {names:?} under `vulcl run`"), LOADER_ADVICE),
        Ok(Err(why)) => (format!("there is no OpenCL loader: {why}"), "install one (on Debian, ocl-icd-libopencl1)"),
        Err(why) => (format!("asking for the platforms: {why:#}"), LOADER_ADVICE),
    };
    report.problem("loader", finding, fix);
    false
}

/// A driver that the loader is told of.
struct Registration {
    /// The file or variable that tells it.
    source: String,
    library: PathBuf,
}

impl Registration {
    fn is_vulcl(&self) -> bool {
        self.library.ends_with(crate::LIBRARY)
    }

    /// Whether the library is gone. A bare name doesn't count, since the dynamic linker looks for that.
    fn is_stale(&self) -> bool {
        self.library.is_absolute() && !self.library.exists()
    }
}

pub fn check_registration(children: &Children, report: &mut Report, has_loader: bool) {
    const SUBJECT: &str = "registration";
    let vendors =
        ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().filter_map(env::var_os).find(|it| !it.is_empty());
    let vendors = PathBuf::from(vendors.unwrap_or(SYSTEM_VENDORS.into()));
    let (ours, others): (Vec<_>, Vec<_>) = registrations(&vendors).into_iter().partition(Registration::is_vulcl);
    let (stale, live): (Vec<_>, Vec<_>) = ours.into_iter().partition(Registration::is_stale);

    for Registration { source, library } in &stale {
        let finding = format!("{source} names {}, which is gone", library.display());
        report.problem(SUBJECT, finding, format!("remove {source}, or install vulcl there again"));
    }
    for Registration { source, library } in &live {
        if library.canonicalize().is_ok_and(|found| found != children.library) {
            report.note(SUBJECT, format!("{source} names another vulcl, {}", library.display()));
        } else {
            report.ok(SUBJECT, source);
        }
    }
    if stale.is_empty() && live.is_empty() {
        let (vendors, library) = (vendors.display(), children.library.display());
        let finding = format!(
            "there is none in {vendors}, so programs find vulcl only under `vulcl run`\n\
             For all programs, write the line {library} to a file vulcl.icd there."
        );
        report.note(SUBJECT, finding);
    }
    if has_loader {
        check_platforms(children, report, !live.is_empty(), &others);
    }
}

fn registrations(vendors: &Path) -> Vec<Registration> {
    let mut files: Vec<_> = fs::read_dir(vendors).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    // ocl-icd also takes a single registration, or a library.
    files.push(vendors.into());
    let is_registration = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "icd");
    let files = files.into_iter().filter(is_registration).filter_map(|file| {
        Some(Registration { source: file.display().to_string(), library: registered_library(&file)? })
    });
    let named = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"].into_iter().flat_map(|variable| {
        let libraries: Vec<_> = env::var_os(variable).iter().flat_map(env::split_paths).collect();
        libraries.into_iter().map(move |library| Registration { source: variable.into(), library })
    });
    files.chain(named.filter(Registration::is_vulcl)).collect()
}

/// Every program loads every registered driver, so another driver's fault can look like vulcl's.
fn check_platforms(children: &Children, report: &mut Report, is_registered: bool, others: &[Registration]) {
    const SUBJECT: &str = "platforms";
    match children.answer(&mut children.probe(Probe::Platforms)) {
        Ok(Platforms { loader, names }) if is_registered && !names.iter().any(|name| name == "vulcl") => report
            .problem(
                SUBJECT,
                format!("vulcl is registered, but {loader} lists {names:?}"),
                "use `vulcl run`, or name a folder that ends in a slash in OCL_ICD_VENDORS, which every loader reads",
            ),
        Ok(Platforms { names, .. }) => report.ok(SUBJECT, format!("without `vulcl run`, programs find {names:?}")),
        Err(why) => {
            let fails_alone = |other: &&Registration| {
                let mut probe = children.probe(Probe::Platforms);
                children.ask::<Platforms>(probe.envs(selection::variables(&other.library))).is_err()
            };
            let culprit = others.iter().find(fails_alone).map_or("the broken driver", |other| &other.source);
            let fix = format!("repair or remove {culprit}; meanwhile `vulcl run` keeps other drivers out");
            report.problem(SUBJECT, format!("asking for them without `vulcl run`: {why:#}"), fix);
        }
    }
}
