import java.io.File;
import java.util.Map;
import java.util.TreeMap;
import one.jfr.JfrReader;
import one.jfr.event.ExecutionSample;
import org.openjdk.jmc.common.item.IAccessorKey;
import org.openjdk.jmc.common.item.IItem;
import org.openjdk.jmc.common.item.IItemIterable;
import org.openjdk.jmc.common.item.IType;
import org.openjdk.jmc.common.unit.IQuantity;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;

/** Counts a recording's samples of each event, with other people's readers and with ours. */
final class Readers {
    private static final String[] EVENTS = {"cpu", "wall", "alloc", "lock"};

    /** Returns the counts. jfrconv cannot read a recording that has context fields. */
    static Map<String, Long> agreed(String recording, boolean contextFields) throws Exception {
        Map<String, Long> counts = jmc(recording);
        Check.equal(counts, grafana(recording), "jfr-parser's counts");
        for (String event : EVENTS) {
            if (counts.get(event) == 0) continue;
            Check.equal(counts.get(event), belay(recording, "-e " + event), "belay's count of " + event);
            if (contextFields) continue;
            Check.equal(counts.get(event), jfrconv(recording, event), "jfrconv's count of " + event);
        }
        System.out.println("The readers agree on " + recording + ": " + counts);
        return counts;
    }

    static Map<String, Long> jmc(String recording) throws Exception {
        Map<String, Long> counts = new TreeMap<>();
        for (String event : EVENTS) counts.put(event, 0L);
        for (IItemIterable items : JfrLoaderToolkit.loadEvents(new File(recording))) {
            String event = eventOf(items.getType());
            if (event == null) continue;
            for (IItem item : items)
                counts.merge(event, event.equals("wall") ? number(item, "samples") : 1, Long::sum);
        }
        return counts;
    }

    static long belay(String recording, String options) throws Exception {
        String[] command = (" convert -f belay.folded " + options + " " + recording).split(" ");
        command[0] = Check.built("bin/belay");
        Check.run(command);
        return total(Check.read("belay.folded"));
    }

    static long jfrconv(String recording, String event) throws Exception {
        one.convert.Main.main(("--" + event + " -o collapsed " + recording + " jfrconv.txt").split(" "));
        return total(Check.read("jfrconv.txt"));
    }

    /** The cpu samples that jfrconv's reader finds, without the cost of a conversion. */
    static long jfrconvEvents(String recording) throws Exception {
        try (JfrReader reader = new JfrReader(recording)) {
            return reader.readAllEvents(ExecutionSample.class).size();
        }
    }

    /** What Pyroscope would store. It has a type of its own for each kind of allocation event. */
    static Map<String, Long> grafana(String recording) throws Exception {
        Map<String, Long> counts = new TreeMap<>();
        for (String event : EVENTS) counts.put(event, 0L);
        sums(Check.run(Check.built("stress/clients/jfrcount"), recording)).forEach((type, total) -> {
            if (type.equals("cpu") || type.equals("wall")) counts.put(type, total);
            if (type.endsWith("_objects")) counts.merge("alloc", total, Long::sum);
            if (type.equals("contentions")) counts.put("lock", total);
        });
        return counts;
    }

    /** Of a recording that has only cpu samples. */
    static Map<String, Long> grafanaStacks(String recording) throws Exception {
        return sums(Check.run(Check.built("stress/clients/jfrcount"), "-stacks", recording).replace("cpu ", ""));
    }

    static Map<String, Long> belayStacks(String recording) throws Exception {
        belay(recording, "-e cpu");
        return sums(Check.read("belay.folded"));
    }

    /** Null for a type that is not a sample. */
    static String eventOf(IType<?> type) {
        switch (type.getIdentifier()) {
            case "jdk.ExecutionSample": return "cpu";
            case "profiler.WallClockSample": return "wall";
            case "jdk.ObjectAllocationSample":
            case "jdk.ObjectAllocationInNewTLAB": return "alloc";
            case "jdk.JavaMonitorEnter":
            case "jdk.ThreadPark": return "lock";
            default: return null;
        }
    }

    static long number(IItem item, String field) {
        Object value = field(item, field);
        return value instanceof IQuantity ? ((IQuantity) value).longValue() : ((Number) value).longValue();
    }

    @SuppressWarnings("unchecked")
    static Object field(IItem item, String name) {
        IType<IItem> type = (IType<IItem>) item.getType();
        for (IAccessorKey<?> key : type.getAccessorKeys().keySet()) {
            if (key.getIdentifier().equals(name)) return type.getAccessor(key).getMember(item);
        }
        throw new AssertionError(type.getIdentifier() + " has no field " + name);
    }

    private static long total(String collapsed) {
        return sums(collapsed).values().stream().mapToLong(Long::longValue).sum();
    }

    /** From lines that each end with a number. */
    private static Map<String, Long> sums(String lines) {
        Map<String, Long> sums = new TreeMap<>();
        for (String line : lines.split("\n")) {
            int space = line.lastIndexOf(' ');
            if (line.isEmpty()) continue;
            sums.merge(line.substring(0, space), Long.parseLong(line.substring(space + 1)), Long::sum);
        }
        return sums;
    }
}
