package belay;

import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** A span's name and labels, encoded, and cut to fit. It never changes. */
final class SpanLabels {
    private static final String NAME = "span";
    private static final int MOST_LABELS = 32;
    private static final int LEAST_NAME = 64;
    private static final int LEAST_VALUE = 16;
    // Shared without a lock, which final fields allow.
    private static final SpanLabels[] recent = new SpanLabels[1024];

    private final String name;
    private final String[] keysAndValues;
    private final TreeMap<String, String> labels;
    final byte[] encoded;
    final boolean cut;

    private SpanLabels(String name, String[] keysAndValues, TreeMap<String, String> labels, boolean whole) {
        this.name = name;
        this.keysAndValues = keysAndValues;
        this.labels = labels;
        byte[] bytes = Labels.encode(labels);
        cut = !whole || bytes.length > Labels.MAX_BYTES;
        // The longest values give way first, and then the last keys.
        for (int most = Labels.MAX_BYTES; bytes.length > Labels.MAX_BYTES; bytes = Labels.encode(labels)) {
            if (most > LEAST_VALUE) {
                int limit = most -= LEAST_VALUE;
                labels.replaceAll((key, value) -> head(value, key.equals(NAME) ? Math.max(limit, LEAST_NAME) : limit));
            } else {
                labels.remove(labels.lastKey().equals(NAME) ? labels.lowerKey(NAME) : labels.lastKey());
            }
        }
        encoded = bytes;
    }

    static SpanLabels of(String name, String[] keysAndValues) {
        int hash = 31 * Objects.hashCode(name) + Arrays.hashCode(keysAndValues);
        int index = (hash * 0x9E3779B9 >>> 16) % recent.length;
        // Either of two places, so that a pair of busy routes do not keep displacing each other.
        for (int place = 0; place < 2; place++) {
            SpanLabels known = recent[index ^ place];
            if (known != null && known.name.equals(name) && Arrays.equals(known.keysAndValues, keysAndValues)) {
                return known;
            }
        }
        SpanLabels made = make(name, keysAndValues == null ? null : keysAndValues.clone());
        if (!made.cut) {
            recent[index ^ 1] = recent[index];
            recent[index] = made;
        }
        return made;
    }

    /** These over the labels of `outer`, and under those of the scopes opened since, up to `innermost`. */
    SpanLabels among(Labels outer, Labels innermost) {
        if (innermost == null) return this;
        TreeMap<String, String> all = new TreeMap<>(innermost.inForce());
        all.putAll(labels);
        innermost.putThoseSince(outer, all);
        all.put(NAME, labels.get(NAME));
        return new SpanLabels(name, keysAndValues, all, true);
    }

    private static SpanLabels make(String name, String[] keysAndValues) {
        TreeMap<String, String> labels = new TreeMap<>();
        int length = keysAndValues == null ? 0 : keysAndValues.length;
        boolean whole = length % 2 == 0 && length <= 2 * MOST_LABELS;
        for (int i = 0; i + 1 < Math.min(length, 2 * MOST_LABELS); i += 2) {
            whole &= !NAME.equals(keysAndValues[i]) && put(labels, keysAndValues[i], keysAndValues[i + 1]);
        }
        labels.put(NAME, "unnamed");
        whole &= put(labels, NAME, "".equals(name) ? null : name);
        return new SpanLabels(name, keysAndValues, labels, whole);
    }

    /** False if the label was cut or dropped. */
    private static boolean put(Map<String, String> labels, String key, String value) {
        if (key == null || value == null || key.isEmpty() || head(key, LEAST_NAME).length() < key.length()) return false;
        String kept = head(value, Labels.MAX_BYTES);
        labels.put(key, kept);
        return kept.length() == value.length();
    }

    /** At most so many chars, in whole characters, and up to the first NUL. */
    private static String head(String text, int most) {
        int end = 0;
        while (end < Math.min(most, text.length()) && text.charAt(end) != '\0') end++;
        if (end > 0 && end < text.length() && Character.isHighSurrogate(text.charAt(end - 1))) end--;
        return text.substring(0, end);
    }
}
