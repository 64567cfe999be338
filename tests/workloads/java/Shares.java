// SPDX-License-Identifier: GPL-2.0-or-later
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;

/**
 * usage: Shares MILLISECONDS
 *
 * Five tasks in a thread pool use multiples of that much CPU time, from their first, interpreted,
 * run on. Each then prints its method's name and the nanoseconds that it took.
 */
public final class Shares {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static volatile long sink;

    private static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    private static void recursion() {
        sink = fibonacci(20);
    }

    private static void streams() {
        sink = IntStream.range(0, 2000).boxed().filter(i -> i % 3 > 0).mapToLong(i -> i).sum();
    }

    private static void collections() {
        Map<Object, Integer> counts = new HashMap<>();

        for (int i = 0; i < 500; i++)
            for (Object key : List.of(i, "key" + i % 50, (long) i, (char) i))
                counts.merge(key, 1, Integer::sum);
        sink = counts.size();
    }

    private static void inC() {
        sink = Native.churn(100_000);
    }

    private static void backFromC() {
        Native.call(() -> sink = fibonacci(20));
    }

    private static Runnable task(String name, long nanoseconds, Runnable step) {
        return () -> {
            long start = THREADS.getCurrentThreadCpuTime(), used;

            do {
                step.run();
                used = THREADS.getCurrentThreadCpuTime() - start;
            } while (used < nanoseconds);
            System.out.println("Shares." + name + " " + used);
        };
    }

    public static void main(String[] arguments) {
        long unit = Long.parseLong(arguments[0]) * 1_000_000;
        ExecutorService pool = Executors.newFixedThreadPool(3);

        pool.execute(task("collections", 4 * unit, Shares::collections));
        pool.execute(task("streams", 3 * unit, Shares::streams));
        pool.execute(task("recursion", 2 * unit, Shares::recursion));
        pool.execute(task("backFromC", 2 * unit, Shares::backFromC));
        pool.execute(task("inC", unit, Shares::inC));
        pool.shutdown();
    }
}
