import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** A batch job that does a set amount of work, and takes what time it takes. */
public final class Orders {
    private static final Map<Integer, Integer> PRICES = new HashMap<>();
    static volatile Object sink;

    /** Takes the number of batches, and by how many percent more receipts are rendered. */
    public static void main(String[] args) {
        int receipts = 10 * (100 + Integer.parseInt(args[1]));
        Random random = new Random(1);
        for (int item = 0; item < 1000; item++) PRICES.put(item, random.nextInt(10_000));
        for (int batch = Integer.parseInt(args[0]); batch > 0; batch--) {
            int[] items = choose(random);
            render(items, price(items), receipts);
        }
    }

    private static int[] choose(Random random) {
        int[] items = new int[1000];
        for (int i = 0; i < items.length; i++) items[i] = random.nextInt(1000);
        Arrays.sort(items);
        return items;
    }

    private static long price(int[] items) {
        long sum = 0;
        for (int discount = 0; discount < 5; discount++) {
            for (int item : items) sum += PRICES.get(item) * (100 - discount) / 100;
        }
        return sum;
    }

    private static void render(int[] items, long sum, int receipts) {
        for (int i = 0; i < receipts; i++) {
            StringBuilder text = new StringBuilder("Item ").append(items[i % items.length]);
            sink = text.append(" of ").append(sum).toString().replace(' ', '_');
        }
    }
}
