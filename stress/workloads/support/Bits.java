import java.util.concurrent.ThreadLocalRandom;

/** Spells a number on the stack, lowest bit first, in frames of zero and one. */
public final class Bits {
    static void spell(long number, int bits, Runnable leaf) {
        if (bits == 0) {
            leaf.run();
        } else if ((number & 1) == 0) {
            zero(number >>> 1, bits - 1, leaf);
        } else {
            one(number >>> 1, bits - 1, leaf);
        }
    }

    private static void zero(long rest, int bits, Runnable leaf) {
        spell(rest, bits, leaf);
    }

    private static void one(long rest, int bits, Runnable leaf) {
        spell(rest, bits, leaf);
    }

    /** Allocates 64 KB under each of so many stacks, no two alike. */
    public static void allocateEverywhere(int stacks) {
        for (int i = 0; i < stacks; i++) {
            spell(ThreadLocalRandom.current().nextLong(), 64, () -> Allocate.sink = new byte[64 << 10]);
        }
    }
}
