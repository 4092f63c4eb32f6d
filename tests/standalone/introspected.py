"""Uses the C API through PyGObject: `introspected.py JOB ARGUMENT...` prints the result as JSON."""

import json
import sys
from array import array
from concurrent.futures import ThreadPoolExecutor

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstCube", "1.0")
from gi.repository import GLib, Gst, GstCube  # noqa: E402


def floats(buffer):
    return array("f", buffer.extract_dup(0, buffer.get_size())).tolist()


def new_chain(ops, info):
    """Nothing but the chain holds the plan and the stream afterwards."""
    stream = GstCube.Stream.new(GstCube.Device.find("auto"))
    return GstCube.Chain.new(GstCube.Plan.new(ops, info), stream)


def read(header):
    with open(header.replace(".hdr", ".img"), "rb") as samples:
        return GstCube.Reader.open(header).get_info(), Gst.Buffer.new_wrapped(samples.read())


def run(source, ops, destination):
    info, buffer = read(source)
    chain = new_chain(ops, info)
    chain.push(buffer)
    chain.drain()
    result, output = chain.pull(), chain.get_plan().get_output()

    writer = GstCube.Writer.new(destination, False)
    writer.set_info(output)
    writer.write(result)
    writer.finish()
    counters = GstCube.Counters()
    chain.collect_counters(counters)
    return {
        "wavelengths": info.wavelengths,
        "names": output.band_names,
        "frames": counters.frames,
        "more": chain.pull(),
    }


def copy(source):
    """A boxed copy must outlive the original."""
    info, buffer = read(source)
    chain = new_chain("math(x+1)", info)
    other = chain.copy()
    del chain
    other.push(buffer)
    return floats(other.pull())


def fail(source, ops):
    try:
        new_chain(ops, read(source)[0])
    except GLib.Error as error:
        return error.matches(GstCube.error_quark(), GstCube.Error.OPS) and error.message


def pull(description):
    pipeline = Gst.parse_launch(f"{description} ! appsink name=sink")
    pipeline.set_state(Gst.State.PLAYING)
    strips = []
    while sample := pipeline.get_by_name("sink").emit("try-pull-sample", 60 * Gst.SECOND):
        buffer = sample.get_buffer()
        meta = GstCube.buffer_get_cube_meta(buffer)
        fields = ("number", "first_line", "lines", "exposure", "source")
        strips.append(
            {name: getattr(meta, name) for name in fields}
            | {
                "bands": GstCube.Info.new_from_caps(sample.get_caps()).bands,
                "device": GstCube.buffer_get_device(buffer).get_ordinal(),
                "values": floats(buffer),
            }
        )
    pipeline.set_state(Gst.State.NULL)
    return strips


def share(source, address):
    info, buffer = read(source)
    settings = GstCube.IpcServerSettings()
    settings.address, settings.wait_for_consumers = address, 1
    server = GstCube.IpcServer.new(settings)
    server.set_caps(info.to_caps().copy_nth(0))
    with ThreadPoolExecutor() as pool:
        pool.submit(server.send, buffer, 60 * Gst.SECOND)
        client = GstCube.IpcClient.new(address, None, False)
        client.connect(60 * Gst.SECOND)
        _, sample = client.next(60 * Gst.SECOND)
    return floats(sample.get_buffer())


Gst.init(None)
print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
