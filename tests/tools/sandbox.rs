//! What a model's Bash can and cannot do.

use std::{
    fs,
    io::ErrorKind,
    net::{TcpListener, UdpSocket},
    os::unix::fs::symlink,
};

use insta::assert_snapshot;

use super::*;

#[test]
fn rules_hold_for_every_part_of_a_command() {
    let project = Project::new();
    let calls = [
        bash("git log --format=%s | head -n 1"),
        bash("git log; touch a"),
        bash("git log $(touch a)"),
        bash("git log > a"),
        bash("PAGER='touch a' git log"),
        bash("git log ${x:-`touch a`}"),
        bash("git log --all"),
    ];
    let profile =
        "tools: Write, Bash(git log:*), Bash(head:*)\ndisallowedTools: Bash(git log --all:*)";
    assert_snapshot!(play(&project, profile, &calls), @r#"
    > Bash "git log --format=%s | head -n 1"
    Start
    > Bash "git log; touch a" (is_error) (denied)
    `touch a` is not granted, so nothing was run. The profile's `tools` grants Bash(git log:*), Bash(head:*).
    > Bash "git log $(touch a)" (is_error) (denied)
    `touch a` is not granted, so nothing was run. The profile's `tools` grants Bash(git log:*), Bash(head:*).
    > Bash "git log > a" (is_error) (denied)
    Writing to a is not granted, so nothing was run. The profile's `tools` grants Bash(git log:*), Bash(head:*).
    > Bash "PAGER='touch a' git log" (is_error) (denied)
    Setting PAGER is not granted, so nothing was run. The profile's `tools` grants Bash(git log:*), Bash(head:*).
    > Bash "git log ${x:-`touch a`}" (is_error) (denied)
    `${x:-`touch a`}` cannot be checked against your Bash rules, so nothing was run. Use plain commands.
    > Bash "git log --all" (is_error) (denied)
    `git log --all` falls under Bash(git log --all:*) in the profile's `disallowedTools`, so nothing was run.
    "#);
    assert!(!project.path("a").exists());
}

#[test]
fn a_reviewer_cannot_change_the_tree() {
    if !sandbox_is_whole() {
        return;
    }
    let project = Project::new();
    let attempts = [
        "echo x >> README.md",
        "truncate -s 0 README.md",
        "rm README.md",
        "mv README.md $TMPDIR",
        "mkdir new",
        "touch new | cat",
        "sed -i s/Demo/x/ README.md",
        "ln -s $PWD/README.md $TMPDIR/link && echo x > $TMPDIR/link",
        "chmod +x README.md",
        "git config user.name x",
        "git tag v1",
        "echo x >> trace.ndjson",
        "touch ../outside",
    ];
    let results = play(&project, "", &attempts.map(bash));
    results.assert_all("denied");
    assert!((0..attempts.len()).all(|index| results[index].contains("`writable`")), "{results}");
    play(&project, "", &[bash("ln README.md $TMPDIR/hard && echo x > $TMPDIR/hard")])
        .assert_all("is_error");
    assert_eq!(project.git(&["status", "--porcelain"]), "?? trace.ndjson");
    assert_eq!(project.git(&["tag"]), "");
}

#[test]
fn a_reviewer_can_use_git_and_its_own_folder() {
    let project = Project::new();
    project.write("README.md", "# Changed\n");
    let calls = [
        bash("git status --short -uno; git diff --numstat; git log --format=%s"),
        bash("git clone -q . $TMPDIR/copy && cd $TMPDIR/copy && touch new && ls"),
        bash("cat <<END > /dev/stderr\nheard\nEND\necho lost > /dev/null"),
    ];
    assert_snapshot!(play(&project, "", &calls), @r#"
    > Bash "git status --short -uno; git diff --numstat; git log --format=%s"
     M README.md
    1	1	README.md
    Start
    > Bash "git clone -q . $TMPDIR/copy && cd $TMPDIR/copy && touch new && ls"
    README.md
    new
    > Bash "cat <<END > /dev/stderr\nheard\nEND\necho lost > /dev/null"
    heard
    "#);
}

#[test]
fn writing_is_held_to_the_granted_folders() {
    if !sandbox_is_whole() {
        return;
    }
    let project = Project::new();
    project.write("own/file", "");
    symlink(".", project.path("cache")).unwrap();
    let results = play(
        &project,
        "writable: [target, cache]",
        &[bash("touch target/built"), bash("touch cache/new")],
    );
    assert!(project.path("target/built").exists() && !project.path("new").exists(), "{results}");

    let calls = [bash("echo : > run && chmod +x run && ./run"), bash("touch ../new")];
    let results = play(&project, &format!("{WRITER}\ncwd: own"), &calls);
    assert_eq!(&results[0], "[no output]");
    assert!(!project.path("new").exists(), "{results}");
}

#[test]
fn a_file_that_convene_inherited_is_not_handed_on() {
    if !sandbox_is_whole() {
        return;
    }
    let project = Project::new();
    cast(&project, "", &[bash("echo x >&7")]);
    let with_file = ["-c", "exec \"$@\" 7>>README.md", "sh", env!("CARGO_BIN_EXE_convene")];
    project.finish(project.program("sh").args(with_file).args(SESSION)).exits(0);
    assert_eq!(project.read("README.md"), "# Demo\n");
}

#[test]
fn the_network_needs_its_key() {
    if !sandbox_is_whole() {
        return;
    }
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    tcp.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    let calls = [("tcp", tcp.local_addr()), ("udp", udp.local_addr())].map(|(kind, address)| {
        bash(&format!("echo x > /dev/{kind}/127.0.0.1/{}", address.unwrap().port()))
    });
    let project = Project::new();
    let results = play(&project, WRITER, &calls);
    assert!((0..2).all(|index| results[index].ends_with("`network: true` in the profile would allow it]")), "{results}");
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(udp.recv(&mut [0; 8]).unwrap_err().kind(), ErrorKind::WouldBlock);

    let results = play(&project, "network: true", &calls);
    assert!(tcp.accept().is_ok() && udp.recv(&mut [0; 8]).is_ok(), "{results}");
}

#[test]
fn a_command_cannot_signal_convene() {
    if sandbox_is_whole() {
        play(&Project::new(), "", &[bash("kill -9 $PPID")]).assert_all("is_error");
    }
}

#[test]
fn the_sandbox_can_be_turned_off() {
    let project = Project::new();
    cast(&project, "", &[bash("touch new")]);
    project.convene(&[SESSION, &["--sandbox=off"]].concat()).exits(0);
    fs::metadata(project.path("new")).unwrap();
}

/// With Landlock's first call failing, as it does on a kernel without it.
#[cfg(target_os = "linux")]
#[test]
fn without_landlock_only_a_session_with_bash_is_warned_or_refused() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let Ok(architecture) = std::env::consts::ARCH.try_into() else { return };
    let calls = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let missing = SeccompAction::Errno(libc::ENOSYS.unsigned_abs());
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, missing, architecture).unwrap();
    let filter: BpfProgram = filter.try_into().unwrap();
    // A filter binds its thread for good.
    let on_old_kernel = move || {
        seccompiler::apply_filter(&filter).unwrap();
        let project = Project::new();
        let run = |profile, sandbox| {
            cast(&project, profile, &[]);
            project.convene(&[SESSION, &[sandbox]].concat())
        };
        for profile in ["command: exit 0", "tools: Read, Grep"] {
            assert!(!run(profile, "--sandbox=require").exits(0).stderr.contains("Landlock"));
        }
        assert!(run("", "--sandbox=require").exits(1).stderr.contains("cannot be met"));
        assert_eq!(run("", "--sandbox=auto").exits(0).stderr.matches("Landlock").count(), 1);
    };
    std::thread::spawn(on_old_kernel).join().unwrap();
}
