//! Generates the SMT-LIB parser from `grammar/`, and sets the rpath for a linked Z3.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if cfg!(feature = "z3") {
        // The run-time library directory takes precedence over the build-time one.
        let path_variables = ["SATHORN_LIBRARY_PATH", "Z3_LIBRARY_PATH_OVERRIDE"];
        for name in path_variables {
            println!("cargo::rerun-if-env-changed={name}");
        }
        if let Some(directory) = path_variables.iter().find_map(|name| std::env::var(name).ok()) {
            println!("cargo::rustc-link-arg=-Wl,-rpath,{directory}");
        }
    }
    lalrpop::Configuration::new()
        .emit_rerun_directives(true)
        .set_in_dir("grammar")
        .set_out_dir(std::env::var("OUT_DIR")?)
        .process()
}
