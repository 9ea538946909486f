"""CloudCompare's transformation matrices: four rows for each piece, with no header."""

from remend.results.exports.job import Job, rows_text


def write(job: Job) -> None:
    for name, members in job.groups():
        for member in members:
            job.write(f"{name}/{job.stems[member.id]}.txt", rows_text(member.transform))
