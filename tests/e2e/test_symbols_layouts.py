"""Names are right whatever made the file: compilers, linkers, languages and stripping."""

import platform
import re
import shutil

import pytest

from harness import perf_data
from harness.machine import needs_program
from harness.paths import WORKLOADS
from harness.report import assert_split
from harness.symbols import (SECONDS, SHARES, TIME, import_records, names_by_address, output, record, record_all,
                             symbol_ranges)
from harness.workloads import build

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

LAYOUTS = {
    "bfd-no-pie": ["-no-pie", "-Wl,-z,noseparate-code"],
    "gold": ["-fuse-ld=gold"],
    "lld": ["-fuse-ld=lld"],
    "lld-no-pie": ["-fuse-ld=lld", "-no-pie"],
    "static": ["-static"],
    "two-text-segments": ["-fuse-ld=lld", "-ffunction-sections", "-Wl,-z,keep-text-section-prefix",
                          "-Wl,--section-start=.text.startup=0x300000,--section-start=.text=0x700000"],
}


@pytest.fixture(scope="module")
def layouts(module_thresh):
    programs = [build(SHARES, *flags, to=module_thresh.scratch / name) for name, flags in LAYOUTS.items()]
    record_all(module_thresh, programs)
    return module_thresh.report("--symbols")


@needs_program("ld.lld", "ld.gold")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_linkers_and_layouts(layouts, layout):
    assert_split(layouts, image=layout)


@x86_only
def test_32_bit_program(thresh):
    program = build("symbols/shares32.c", "-m32", "-ffreestanding", "-nostdlib", "-static", "-fno-pie")
    record(thresh, program)
    assert_split(thresh.report("--symbols"), image=program)


@pytest.mark.parametrize("keep_section_headers", [True, False])
def test_stripped_code_has_one_unnamed_row_a_function(thresh, scratch, keep_section_headers):
    program = build(SHARES, "-rdynamic", to=scratch / "stripped")
    functions = symbol_ranges(program)
    output("strip", program)
    if not keep_section_headers:
        with program.open("r+b") as file:
            file.seek(0x28)
            file.write(bytes(8))
            file.seek(0x3c)
            file.write(bytes(4))
    record(thresh, program, SECONDS)

    shares = thresh.report("--symbols").shares(image=program)
    for percent in (60, 30, 10):
        assert abs(shares[f"[unnamed {functions[f'share_{percent}'].start:#x}]"] - percent) <= 3


@pytest.mark.parametrize("compiler, flags", [
    pytest.param("gcc", [], marks=x86_only),
    pytest.param("gcc", ["-fcf-protection", "-Wl,-z,ibtplt,-z,now"], marks=x86_only),
    pytest.param("gcc", ["-fuse-ld=lld"], marks=[x86_only, needs_program("ld.lld")]),
    pytest.param("aarch64-linux-gnu-gcc", ["-mbranch-protection=standard", "-no-pie", "-Wl,-z,force-bti,-z,pac-plt"],
                 marks=needs_program("aarch64-linux-gnu-gcc")),
])
def test_plt_stubs(thresh, compiler, flags):
    program = build("symbols/stubs.c", *flags, compiler=compiler)
    main = output(compiler.replace("gcc", "objdump"), "--disassemble=main", program)
    stubs = [int(target, 16) for target in re.findall(r"\t(?:call|bl)\s+(\w+) <", main)]

    names = names_by_address(thresh, program, [stub + inside for stub in stubs for inside in (0, 5)])
    assert [names[stub] for stub in stubs] == [names[stub + 5] for stub in stubs]
    assert {names[stub] for stub in stubs} == {"rand@plt", "halve@plt", "getenv@plt"}


def test_aliases_labels_and_padding(thresh):
    program = build("symbols/stubs.c", "-falign-functions=64", "-fno-reorder-functions", "-fno-toplevel-reorder")
    functions = symbol_ranges(program)
    expected = {
        functions["twice"].start: "twice",
        functions["twice"].stop: None,
        functions["bare_label"].start + 4: "bare_label",
        functions["inner_label"].start: "outer",
    }
    assert names_by_address(thresh, program, expected) == expected


def test_the_vdso(thresh):
    record(thresh, "/usr/bin/python3", "-c", "import time\nfor _ in range(3000000): time.monotonic()", event=TIME)
    shares = thresh.report("--symbols").shares(image="[vdso]")
    assert "clock_gettime" in max(shares, key=shares.get)


def hottest(report, program):
    shares = report.shares(image=program)
    return max(shares, key=shares.get)


@needs_program("rustc")
def test_rust(thresh):
    program = build("symbols/spin.rs")
    record(thresh, program, event=TIME)
    assert re.fullmatch(r"<?spin::Mixer<(T|u32)>>?::churn", hottest(thresh.report("--symbols"), program))
    assert any(row["file"].endswith("/spin.rs") for row in thresh.report("--by", "file", "--inline").rows()
               if row["file"])


@needs_program("go")
@pytest.mark.parametrize("flags", ["", "-s -w"])
def test_go_even_stripped(thresh, scratch, flags):
    program = scratch / "spin"
    thresh.run(["go", "build", "-ldflags", flags, "-o", program, WORKLOADS / "symbols/spin.go"],
               env={"GOPROXY": "off", "GOTOOLCHAIN": "local"})
    record(thresh, program, event=TIME)
    assert hottest(thresh.report("--symbols"), program) == "main.(*mixer).churn"


@pytest.mark.parametrize("packer, suffix", [("xz", ".xz"), ("gzip", ".gz"), ("zstd", ".zst")])
def test_a_compressed_module_gives_names_and_lines(thresh, scratch, packer, suffix):
    module = build(SHARES, "-c", "-fno-reorder-functions", to=scratch / "tree/drivers/a-b.ko")
    address = symbol_ranges(module)["share_30"].start + 8
    line = int(re.findall(r":(\d+)", output("addr2line", "-e", module, "-j", ".text", hex(address)))[0])
    output(packer, module)
    module.unlink(missing_ok=True)
    assert module.with_name(module.name + suffix).exists()
    base = 0xffffffffc0000000
    import_records(thresh, [perf_data.mapping(-1, base, 0x4000, "[a_b]"), perf_data.sample(0, 1, base + address, 10)])

    row = thresh.report("--by", "image,symbol,line", "--image-path", "tree").row()
    assert (row["image"], row["symbol"], row["line"]) == ("a_b", "share_30", line)


def test_a_vmlinux_file_names_a_kernel_that_was_moved(thresh, scratch):
    linked = build(SHARES, "-no-pie", "-Wl,--defsym=_text=_start,--defsym=_stext=_start")
    shutil.copy(linked, scratch / "vmlinux")
    functions = symbol_ranges(linked)
    base = perf_data.KERNEL_TEXT + 0x1e00000
    address = base + functions["share_10"].start - functions["_start"].start
    import_records(thresh, [perf_data.mapping(-1, base, 0x100000, "[kernel.kallsyms]_text"),
                            perf_data.sample(0, 1, address, 10)])

    assert thresh.report("--symbols").row(image="vmlinux")["symbol"] is None
    assert thresh.report("--symbols", "--image-path", "vmlinux").row(image="vmlinux")["symbol"] == "share_10"
