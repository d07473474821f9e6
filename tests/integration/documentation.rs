//! Runs the commands and scripts in the README and in `docs/`, and checks the documented output.
//! Requires `jq` and Graphviz's `dot`.

use std::fs;
use std::path::PathBuf;

use assert_cmd::Command;

use crate::support::{RunResult, SATHORN_PATH, get_responses, run_command};

/// A fenced code block of a Markdown page.
struct CodeBlock {
    markdown_path: PathBuf,
    language: String,
    content: String,
}

fn list_pages() -> Vec<PathBuf> {
    fs::read_dir("docs")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain(["README.md".into()])
        .collect()
}

fn collect_code_blocks() -> Vec<CodeBlock> {
    let mut blocks = Vec::new();
    for markdown_path in list_pages() {
        for block in fs::read_to_string(&markdown_path).unwrap().split("\n```").skip(1).step_by(2) {
            let (language, content) = block.split_once('\n').unwrap();
            blocks.push(CodeBlock {
                markdown_path: markdown_path.clone(),
                language: language.into(),
                content: content.into(),
            });
        }
    }
    blocks
}

/// Runs `command_line` with Bash, in a temporary directory that links to `smtlib-examples`.
/// `sathorn` gets `--threads 1`, so that its output is deterministic.
fn run_shell_command(command_line: &str) -> RunResult {
    let directory = tempfile::tempdir().unwrap();
    let examples = fs::canonicalize("smtlib-examples").unwrap();
    std::os::unix::fs::symlink(examples, directory.path().join("smtlib-examples")).unwrap();
    let script = format!(r#"sathorn() {{ "$0" --threads 1 "$@"; }}; {command_line}"#);
    let arguments = ["-o", "pipefail", "-c", &script, SATHORN_PATH];
    run_command(Command::new("bash").args(arguments).current_dir(&directory))
}

/// Returns whether `output` matches `pattern`, in which a line `…` matches any number of lines.
fn matches_pattern(pattern: &str, output: &str) -> bool {
    let Some((prefix, suffix)) = pattern.split_once("…\n") else { return pattern == output };
    let Some(remainder) = output.strip_prefix(prefix) else { return false };
    let mut line_offsets = remainder.match_indices('\n').map(|(offset, _)| offset + 1).chain([0]);
    line_offsets.any(|offset| matches_pattern(suffix, &remainder[offset..]))
}

#[test]
fn reproduces_output_of_shell_transcripts() {
    let mut command_count = 0;
    for CodeBlock { markdown_path, content, .. } in collect_code_blocks() {
        if !content.starts_with("$ ") {
            continue;
        }
        for entry in format!("\n{content}").split("\n$ ").skip(1) {
            let entry = format!("{}\n", entry.trim_end());
            let (command_line, expected) = entry.split_once('\n').unwrap();
            let RunResult { stdout, stderr, .. } = run_shell_command(command_line);
            assert!(
                matches_pattern(expected, &stdout),
                "{markdown_path:?}: {command_line}\n{stdout}{stderr}"
            );
            command_count += 1;
        }
    }
    assert!(command_count >= 3, "found only {command_count} commands");
}

/// Only lines that start with `sathorn` are run. A comment `# prints WORD` gives the first line.
#[test]
fn runs_documented_commands_successfully() {
    let mut command_count = 0;
    for block in collect_code_blocks().iter().filter(|block| block.language == "sh") {
        let content = block.content.replace("cargo run --release --", "sathorn");
        for command_line in content.lines().filter(|line| line.starts_with("sathorn ")) {
            let RunResult { stdout, stderr, exit_code } = run_shell_command(command_line);
            let context = format!("{:?}: {command_line}\n{stdout}{stderr}", block.markdown_path);
            assert!(exit_code == 0 && !stdout.contains("unknown\n"), "{context}");
            if let Some((_, comment)) = command_line.split_once("# prints ") {
                assert_eq!(stdout.lines().next(), comment.split([':', ' ']).next(), "{context}");
            }
            command_count += 1;
        }
    }
    assert!(command_count >= 3, "found only {command_count} commands");
}

/// The comment after a check gives its expected response, up to the first `:`.
#[test]
fn reproduces_responses_in_script_comments() {
    let mut script_count = 0;
    for CodeBlock { markdown_path, language, content } in collect_code_blocks() {
        let expected: Vec<&str> = content
            .lines()
            .filter(|line| line.starts_with("(check-") || line.starts_with("(query"))
            .filter_map(|line| line.split_once("; "))
            .filter_map(|(_, comment)| comment.split(':').next())
            .collect();
        if language == "smt2" && !expected.is_empty() {
            assert_eq!(
                get_responses(&[], &content),
                expected.join("\n"),
                "{markdown_path:?}\n{content}"
            );
            script_count += 1;
        }
    }
    assert!(script_count >= 5, "found only {script_count} scripts");
}

#[test]
fn resolves_relative_links() {
    let mut link_count = 0;
    for markdown_path in list_pages() {
        for suffix in fs::read_to_string(&markdown_path).unwrap().split("](").skip(1) {
            let target = suffix.split([')', '#']).next().unwrap();
            if !target.is_empty() && !target.starts_with("http") {
                assert!(
                    markdown_path.with_file_name(target).exists(),
                    "{markdown_path:?}: broken link to {target}"
                );
                link_count += 1;
            }
        }
    }
    assert!(link_count >= 10, "found only {link_count} links");
}
