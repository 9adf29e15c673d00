//! Has the Vulkan driver compile every built-in that clang's `opencl-c.h` declares for the device.
//!
//! The operands make no sense, so these tests are only for the stub of i915, where `tools/test-intel` runs them.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::process::Command;
use std::{env, fs};
use support::cl::{CL_DEVICE_ADDRESS_BITS, CL_DEVICE_EXTENSIONS, CL_DEVICE_OPENCL_C_FEATURES};
use support::{ChildOutput, Context, Device};

/// Each kernel costs a pipeline, and Mesa's time grows faster than a kernel's length.
const CALLS_PER_KERNEL: usize = 12;
const KERNELS_PER_PROGRAM: usize = 16;

/// Each call has a slot of this size for each of its operands and for its result.
const SLOT_BYTES: usize = 128;

#[test]
#[ignore = "for tools/test-intel"]
fn in_one_form() {
    let context = Context::new();
    let mut forms = BTreeMap::<_, Vec<_>>::new();
    let narrow = declared(context.device()).into_iter().filter(|it| !it.is_wide());
    narrow.for_each(|it| forms.entry(it.without_form()).or_default().push(it));
    // The forms of a built-in take turns, with another start on each GPU.
    let start: usize = context.device().info_string(support::cl::CL_DEVICE_NAME).bytes().map(usize::from).sum();
    let chosen = (start..).zip(forms.into_values()).map(|(turn, mut all)| all.swap_remove(turn % all.len()));
    compile(&context, &chosen.collect::<Vec<_>>());
}

#[test]
#[ignore = "for tools/test-intel --all"]
fn in_all_forms() {
    let context = Context::new();
    compile(&context, &declared(context.device()));
}

#[derive(Debug)]
struct Function {
    result: String,
    name: String,
    /// Their types.
    parameters: Vec<String>,
}

fn declared(device: Device) -> Vec<Function> {
    let mut names: Vec<_> = device.named_versions(CL_DEVICE_OPENCL_C_FEATURES).into_iter().map(|it| it.0).collect();
    names.extend(device.info_string(CL_DEVICE_EXTENSIONS).split_whitespace().map(String::from));
    let source = tempfile::NamedTempFile::new().unwrap();
    fs::write(&source, "#include <opencl-c.h>").unwrap();

    let usual = || format!("clang-{}", support::llvm_version()).into();
    let mut clang = Command::new(env::var_os("VULCL_CLANG").unwrap_or_else(usual));
    clang.arg(if device.info::<u32>(CL_DEVICE_ADDRESS_BITS) == 32 { "--target=spir" } else { "--target=spir64" });
    clang.args(["-xcl", "-cl-std=CL3.0", "-w", "-E", "-P", "-cl-no-stdinc", "-D__attribute__(x)=", "-Xclang"]);
    clang.arg(format!("-cl-ext=-all,+{}", names.join(",+"))).arg(source.path());
    let header = ChildOutput::of(&mut clang).assert_success().stdout;
    let header: String = header.lines().filter(|line| !line.starts_with('#')).collect();
    let functions: Vec<_> = header.split(';').filter_map(Function::parse).collect();
    assert!(functions.len() > 9000, "only {} built-ins were found in the header", functions.len());
    functions
}

impl Function {
    /// Leaves out `printf`, which is not in the library, and the header's writes to read-only images.
    fn parse(declaration: &str) -> Option<Self> {
        let (head, parameters) = declaration.trim().strip_suffix(')')?.split_once('(')?;
        let (result, name) = head.trim().rsplit_once([' ', '*'])?;
        let is_slip = name.contains("block_write") && parameters.contains("read_only");
        let is_wanted = name != "printf" && !is_slip;
        let parameters = parameters.split(',').filter(|it| !["void", ""].contains(it)).map(type_of).collect();
        is_wanted.then(|| Self { result: result.trim().into(), name: name.into(), parameters })
    }

    /// Whether it has vectors of 8 or 16 lanes, which take most of Mesa's time.
    fn is_wide(&self) -> bool {
        let mut words = self.parameters.iter().chain([&self.result]).flat_map(|it| it.split(' '));
        words.any(|word| word.ends_with('8') || word.ends_with("16"))
    }

    /// What is left without vector widths and address spaces.
    fn without_form(&self) -> String {
        let is_space = |word: &&str| ["global", "local", "private", "constant", "generic"].contains(word);
        let scalar = |word: &str| word.trim_end_matches(|letter: char| letter.is_ascii_digit()).to_owned();
        let types = self.parameters.iter().flat_map(|it| it.split(' ')).filter(|word| !is_space(word));
        String::from_iter(self.name.split('_').chain(types).map(scalar))
    }

    /// A statement that calls it on operands from `in`, and stores its result in `out`. Adds the images that it needs.
    fn call(&self, number: usize, images: &mut Vec<String>) -> String {
        let mut text = String::from("{ ");
        let mut operand = |(index, of): (usize, &String)| match of.as_str() {
            "memory_order" => "memory_order_relaxed".into(),
            "memory_scope" => "memory_scope_work_group".into(),
            "cl_mem_fence_flags" => "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE".into(),
            "sampler_t" => "sampler".into(),
            "event_t" => "0".into(),
            _ if of.contains("image") => {
                let texel = match self.name.rsplit_once("image") {
                    Some((_, "i")) => "int",
                    Some((_, "ui")) => "uint",
                    _ => "float",
                };
                let name = format!("{texel}_image{}", images.len());
                images.push(format!("{of} {name}"));
                name
            }
            _ if of.contains("event_t") => "&event".into(),
            _ if of.ends_with('*') => {
                let has = |space| of.split(' ').any(|word| word == space);
                if has("global") || has("generic") {
                    format!("({of})(out + {SLOT_BYTES} * {number})")
                } else if has("local") {
                    format!("({of})shared")
                } else if has("constant") {
                    format!("({of})table")
                } else {
                    write!(text, "long16 own{index} = *(global long16 *)in; ").unwrap();
                    format!("({of})&own{index}")
                }
            }
            // Each call has its own operands, so that the optimiser can't merge two.
            _ => format!("*(global {of} *)(in + {SLOT_BYTES} * {})", 4 * number + index),
        };
        let operands: Vec<_> = self.parameters.iter().enumerate().map(&mut operand).collect();
        let (call, result) = (format!("{}({})", self.name, operands.join(", ")), &self.result);
        match result.as_str() {
            "void" => write!(text, "{call}; "),
            "event_t" => write!(text, "event = {call}; "),
            "bool" => write!(text, "out[{SLOT_BYTES} * {number}] = {call}; "),
            _ => write!(text, "*(global {result} *)(out + {SLOT_BYTES} * {number}) = {call}; "),
        }
        .unwrap();
        // What it wrote through a private pointer is a result too.
        for own in operands.iter().filter_map(|operand| operand.split_once(")&")) {
            write!(text, "*(global long16 *)(in + {SLOT_BYTES} * {}) = {}; ", 4 * number, own.1).unwrap();
        }
        text + "}\n"
    }
}

/// A parameter's type, as words with one space between them. The header names some parameters.
fn type_of(parameter: &str) -> String {
    let qualifiers = ["const", "volatile", "unsigned", "global", "local", "private", "constant", "generic"];
    let spaced = parameter.replace('*', " * ");
    let mut words: Vec<_> = spaced.split_whitespace().map(|word| word.trim_start_matches("__")).collect();
    let is_qualifier = |word: &str| qualifiers.contains(&word) || word.ends_with("_only") || word == "read_write";
    if words.iter().filter(|&&word| word != "*" && !is_qualifier(word)).count() > 1 {
        words.pop();
    }
    words.join(" ")
}

fn kernel(number: usize, functions: &[Function]) -> String {
    let mut images = Vec::new();
    let calls = String::from_iter(functions.iter().enumerate().map(|(index, it)| it.call(index, &mut images)));
    let images = String::from_iter(images.iter().map(|image| format!(", {image}")));
    format!(
        "kernel void k{number}(global char *in, global char *out, constant long16 *table, local long16 *shared,
                               sampler_t sampler{images}) {{
            event_t event = 0;
            in += {SLOT_BYTES} * get_global_id(0), out += {SLOT_BYTES} * get_global_id(0);
            {calls}}}\n"
    )
}

fn compile(context: &Context, functions: &[Function]) {
    println!("{} built-ins", functions.len());
    for functions in functions.chunks(CALLS_PER_KERNEL * KERNELS_PER_PROGRAM) {
        // The deadline is for each program, and says which one hangs.
        let (first, last) = (&functions[0].name, &functions[functions.len() - 1].name);
        support::watch(&format!("every_function, from {first} to {last},"));
        let kernels = functions.chunks(CALLS_PER_KERNEL).enumerate();
        let source = String::from_iter(kernels.clone().map(|(number, functions)| kernel(number, functions)));
        let program = context.build(crate::helpers::lanes::PRAGMAS.to_owned() + &source, "-cl-std=CL3.0 -w");
        for (number, functions) in kernels {
            // The harness shows this if the launch fails, and `--nocapture` if it crashes.
            println!("{:?}", functions.iter().map(|it| &it.name).collect::<Vec<_>>());
            support::launch_blindly(context, &program.kernel(&format!("k{number}")));
        }
    }
}
