"""`tiepoint-slurm`, on a real Slurm of one node that the tests start on the loopback address."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from databases import content

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.sock
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/ctld.pid
SlurmdPidFile={home}/d.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=p Nodes=n1 Default=YES State=UP
"""
# Stands in front of the program. It logs each call, and kills the first `match` of shard 2 and its
# job as soon as that has stored something.
KILLER = """#!/bin/bash
echo "$1 $SLURM_ARRAY_TASK_ID" >>"$HOME/calls"
[[ $1$SLURM_ARRAY_TASK_ID == match2 ]] && mkdir "$HOME/killed" 2>/dev/null || exec "$REAL" "$@"
"$REAL" "$@" --threads 1 &
until [[ -s $6 ]]; do sleep 0.01; done
kill -9 $! $PPID
"""


def wait_for(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    """The environment in which Slurm's commands reach it."""
    if os.geteuid() != 0 or not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        pytest.skip("needs root, and Debian's munge, slurmctld, slurmd and slurm-client")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as daemons:
        home = Path(folder)
        home.chmod(0o755)
        (home / "state").mkdir()
        (home / "spool").mkdir()
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        ports = free_port(), free_port()
        (home / "slurm.conf").write_text(CONFIGURATION.format(home=home, ports=ports))
        env = os.environ | {"SLURM_CONF": str(home / "slurm.conf")}

        def start(*command):
            daemons.callback(daemons.enter_context(subprocess.Popen(command, env=env)).terminate)

        subprocess.run(["mungekey", "-c", "-k", home / "key"], check=True)
        files = (f"--{name}-file={home}/{name}" for name in ("key", "pid", "seed"))
        start("munged", "-F", f"--socket={home}/munge.sock", *files)
        wait_for((home / "munge.sock").exists, 60)
        start("slurmctld", "-D", "-c")
        start("slurmd", "-D", "-N", "n1")
        wait_for(
            lambda: b"idle" in subprocess.run("sinfo", env=env, capture_output=True).stdout, 60
        )
        yield env


@pytest.fixture
def submit(cluster, program, tmp_path):
    """Returns the job's last status, and the calls of the program."""
    tools = tmp_path / "bin"
    tools.mkdir()
    shutil.copy(program.with_name("tiepoint-slurm"), tools)
    (tools / "tiepoint").write_text(KILLER)
    (tools / "tiepoint").chmod(0o755)
    env = cluster | {"REAL": str(program.resolve()), "HOME": str(tmp_path)}

    def run(images, database, *words):
        command = [tools / "tiepoint-slurm", images, database, *words]
        subprocess.run(command, env=env, cwd=tmp_path, check=True)
        again = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert "still working on it" in again.stderr
        wait_for(lambda: not subprocess.check_output(["squeue", "-h"], env=env))
        status = (tmp_path / f"{database}.shards" / "status").read_text()
        return status, (tmp_path / "calls").read_text().splitlines()

    return run


def test_four_shards_with_one_killed_equal_one_process(submit, survey, tiepoint, tmp_path, db):
    options = tmp_path / "my options"
    options.write_text("pairs = retrieval\nneighbours = 4\nmax-features = 400\ndevice = cpu\n")
    name = "it's 100%j $(big).db"
    status, calls = submit(
        survey / "images", name, "--shards=4", "--config", options.name, "--", "--time=10"
    )
    assert status.startswith("done")
    rounds = calls.count("match 0")
    assert rounds > 1
    assert [calls.count(f"match {index}") for index in range(4)] == [
        rounds + (i == 2) for i in range(4)
    ]
    assert calls.count("merge ") == 1 + rounds
    tiepoint("run", survey / "images", db, "--config", options)
    assert content(tmp_path / name) == content(db)


@pytest.mark.parametrize(("option", "tries"), [("device = cuda:99", 2), ("ratio = 7", 1)])
def test_a_shard_that_always_fails_ends_the_job(submit, photos, tmp_path, option, tries):
    (tmp_path / "options").write_text(option)
    status, calls = submit(photos, "scene.db", "--shards=1", "--tries=2", "--config=options")
    assert status.startswith(f"failed: extract, shard(s) 0, {tries} time(s)")
    assert calls == ["extract 0"] * tries


def test_wrong_usage_submits_nothing(program, photos, db):
    for words in ([], [photos, db, "--shards=0"], [photos, db, "--pairs=auto"], [db, "--config"]):
        done = subprocess.run([program.with_name("tiepoint-slurm"), *words], capture_output=True)
        assert done.returncode == 2 and done.stderr


def test_shards_are_cancelled_if_their_merge_is_refused(program, photos, db, tmp_path):
    for name, body in {
        "sbatch": "[[ $* != *--dependency* ]] && echo 77",
        "scancel": f'echo "$1" > "{tmp_path}/cancelled"',
    }.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert subprocess.run([program.with_name("tiepoint-slurm"), photos, db], env=env).returncode
    assert (tmp_path / "cancelled").read_text() == "77\n"
