//! What ordinary programs need, and the sandbox gives them without giving more.

use std::{fs, os::unix::fs::PermissionsExt};

use insta::assert_snapshot;

use super::*;

fn python(script: &str) -> Value {
    bash(&format!("python3 - <<'END'\n{script}\nEND"))
}

#[test]
fn process_pools_and_pseudoterminals_work() {
    let calls = [
        python(
            "import multiprocessing as m\nprint(sum(m.get_context('fork').Pool(2).map(abs, [-1, -2])))",
        ),
        python(
            "import os\nours, its = os.openpty()\nos.write(its, b'hi')\nprint(os.read(ours, 2))",
        ),
    ];
    for profile in ["confinement: strict", WRITER] {
        let results = play(&Project::new(), profile, &calls);
        assert_eq!([&results[0], &results[1]], ["3\n", "b'hi'\n"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_terminals_and_shared_memory_of_others_stay_shut() {
    use std::{io::BufRead, process::Stdio};

    if !sandbox_is_whole() {
        return;
    }
    let project = Project::new();
    let memory = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
    fs::write(&memory, "theirs").unwrap();
    let holds_terminal = "import os\nprint(os.ttyname(os.openpty()[1]), flush=True)\nos.read(0, 1)";
    let mut owner = project.program("python3");
    owner.args(["-c", holds_terminal]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut owner = owner.spawn().unwrap();
    let terminal =
        std::io::BufReader::new(owner.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let memory = memory.path().display();
    let calls = [
        format!(": <> {terminal}"),
        format!(": < {terminal}"),
        format!(": > {terminal}"),
        format!("cat {memory}"),
        format!("rm {memory}"),
        format!("grep theirs <> {memory}"),
    ];
    play(&project, WRITER, &calls.map(|call| bash(&call))).assert_all("is_error");
    assert_eq!(fs::read_to_string(memory.to_string()).unwrap(), "theirs");
    owner.wait().unwrap();
}

#[test]
fn a_reviewer_changes_modes_in_its_own_folder_and_is_told_of_a_refusal() {
    if !sandbox_is_whole() {
        return;
    }
    let project = Project::new();
    project.write("quiet.py", "import os\ntry: os.chmod('README.md', 0o777)\nexcept OSError: pass");
    let before = project.path("README.md").metadata().unwrap().permissions().mode();
    let calls = [
        bash(
            "cd $TMPDIR; touch a; chmod 751 a; cp -p a b; mkdir d; tar c a | tar xpC d; stat -c %a b d/a",
        ),
        bash("python3 quiet.py"),
        bash("ln -s $PWD/README.md $TMPDIR/link; chmod 777 $TMPDIR/link 2>/dev/null"),
    ];
    assert_snapshot!(play(&project, "", &calls), @r#"
    > Bash "cd $TMPDIR; touch a; chmod 751 a; cp -p a b; mkdir d; tar c a | tar xpC d; stat -c %a b d/a"
    751
    751
    > Bash "python3 quiet.py" (denied)
    [no output]
    [the sandbox refused a change of mode or owner outside $TMPDIR; `writable` in the profile would allow it]
    > Bash "ln -s $PWD/README.md $TMPDIR/link; chmod 777 $TMPDIR/link 2>/dev/null" (is_error) (denied)
    [exit code 1]
    [the sandbox refused a change of mode or owner outside $TMPDIR; `writable` in the profile would allow it]
    "#);
    assert_eq!(project.path("README.md").metadata().unwrap().permissions().mode(), before);
}
