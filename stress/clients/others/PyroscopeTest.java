import com.sun.net.httpserver.HttpServer;
import io.pyroscope.javaagent.PyroscopeAgent;
import io.pyroscope.labels.pb.JfrLabels.LabelsSnapshot;
import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmc.common.IMCFrame;
import org.openjdk.jmc.common.IMCStackTrace;
import org.openjdk.jmc.common.item.IItem;
import org.openjdk.jmc.common.item.IItemIterable;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;

/** Pyroscope's agent, unmodified, uploading to a mock of its server on loopback. */
public final class PyroscopeTest {
    private static final String TENANT = "tenant=caf\u00e9 \ud83e\uddd7";
    // By the method of Labelled that a sample is in.
    private static final Map<String, String> EXPECTED = new TreeMap<>();
    static {
        EXPECTED.put("inside", "{route=/cart}[-11, 12, 13, 14]");
        EXPECTED.put("outside", "{}[0, 0, 0, 0]");
        EXPECTED.put("labelled", "{" + TENANT + "}[0, 0, 0, 0]");
        EXPECTED.put("inSpan", "{empty=, span=GET /cart, " + TENANT + "}[21, 0, 23, 24]");
    }
    private static final BlockingQueue<byte[]> uploads = new LinkedBlockingQueue<>();

    public static void main(String[] arguments) throws Exception {
        HttpServer server =
                HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.createContext("/ingest", exchange -> {
            uploads.add(Pprof.drain(exchange.getRequestBody()));
            exchange.sendResponseHeaders(200, -1);
            exchange.close();
        });
        server.start();
        try {
            Process jvm = launch(server.getAddress().getPort());
            try (AutoCloseable input = jvm.getOutputStream()) {
                checkUploads(jvm);
            }
            Check.equal(0, jvm.waitFor(), "the JVM's status");
        } finally {
            server.stop(0);
        }
    }

    private static Process launch(int port) throws Exception {
        Files.createDirectory(Paths.get("pyroscope"));
        Files.createSymbolicLink(Paths.get("pyroscope/libasyncProfiler-linux-x64.so"),
                Paths.get(Check.built("lib/libbelay.so")));
        File agent =
                new File(PyroscopeAgent.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        ProcessBuilder builder = new ProcessBuilder(
                Check.java("-Xbootclasspath/a:pyroscope", "-javaagent:" + agent, "Labelled"));
        Map<String, String> settings = builder.environment();
        settings.keySet().removeIf(name -> name.startsWith("PYROSCOPE_"));
        settings.put("PYROSCOPE_SERVER_ADDRESS", "http://127.0.0.1:" + port);
        settings.put("PYROSCOPE_APPLICATION_NAME", "belay.test");
        settings.put("PYROSCOPE_FORMAT", "jfr");
        settings.put("PYROSCOPE_PROFILER_EVENT", "cpu");
        settings.put("PYROSCOPE_PROFILER_ALLOC", "4096k");
        settings.put("PYROSCOPE_PROFILER_LOCK", "20ms");
        settings.put("PYROSCOPE_UPLOAD_INTERVAL", "2s");
        settings.put("PYROSCOPE_LOG_LEVEL", "warn");
        return builder.inheritIO().redirectInput(ProcessBuilder.Redirect.PIPE).start();
    }

    // A busy machine needs more cycles to get through all the work.
    private static void checkUploads(Process jvm) throws Exception {
        Set<String> seen = new TreeSet<>();
        for (int cycle = 0; cycle < 2 || seen.size() < 8; cycle++) {
            Check.that(cycle < 30 && jvm.isAlive(), "three events in and out of the scope, and Belay's labels, not only " + seen);
            byte[] upload = null;
            while (upload == null && jvm.isAlive()) upload = uploads.poll(1, TimeUnit.SECONDS);
            Check.that(upload != null, "an upload before the JVM ended");
            String recording = "upload" + cycle + ".jfr";
            Files.write(Paths.get(recording), part(upload, "jfr"));
            Check.contains(Check.read(recording), "belay.Recording");
            Readers.agreed(recording, true);
            checkContexts(recording, LabelsSnapshot.parseFrom(part(upload, "labels")), seen);
        }
    }

    private static void checkContexts(String recording, LabelsSnapshot snapshot, Set<String> seen)
            throws Exception {
        for (IItemIterable items : JfrLoaderToolkit.loadEvents(new File(recording))) {
            String event = Readers.eventOf(items.getType());
            // As in Grafana's fork, a park has no context fields.
            if (event == null || items.getType().getIdentifier().equals("jdk.ThreadPark")) continue;
            for (IItem sample : items) {
                String place = placeOf(sample);
                if (place == null) continue;
                long[] ids = Arrays.stream(new String[] {"spanId", "spanName", "traceIdHi", "traceIdLo"})
                                     .mapToLong(field -> Readers.number(sample, field))
                                     .toArray();
                String context =
                        labelsOf(Readers.number(sample, "contextId"), snapshot) + Arrays.toString(ids);
                Check.equal(EXPECTED.get(place), context, "the context of " + event + " " + place);
                if (event.equals("cpu") || place.endsWith("side")) seen.add(event + " " + place);
            }
        }
    }

    /** The method of Labelled that a sample is in, or null. */
    private static String placeOf(IItem sample) {
        IMCStackTrace stack = (IMCStackTrace) Readers.field(sample, "stackTrace");
        if (stack == null) return null;
        for (IMCFrame frame : stack.getFrames()) {
            String name = frame.getMethod().getMethodName();
            if (EXPECTED.containsKey(name)) return name;
        }
        return null;
    }

    private static Map<String, String> labelsOf(long id, LabelsSnapshot snapshot) {
        Map<String, String> labels = new TreeMap<>();
        if (id == 0) return labels;
        Check.that(snapshot.containsContexts(id), "context " + id + " among the uploaded labels");
        snapshot.getContextsOrThrow(id).getLabelsMap().forEach(
                (key, value)
                        -> labels.put(snapshot.getStringsOrThrow(key), snapshot.getStringsOrThrow(value)));
        return labels;
    }

    /** A part of a multipart body, unzipped; empty if there is none. */
    private static byte[] part(byte[] upload, String name) throws Exception {
        String body = new String(upload, StandardCharsets.ISO_8859_1);
        String boundary = body.substring(0, body.indexOf("\r\n"));
        int header = body.indexOf("form-data; name=\"" + name + "\"");
        if (header < 0) return new byte[0];
        int start = body.indexOf("\r\n\r\n", header) + 4;
        return Pprof.gunzip(Arrays.copyOfRange(upload, start, body.indexOf("\r\n" + boundary, start)));
    }
}
