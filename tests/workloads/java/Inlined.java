// SPDX-License-Identifier: GPL-2.0-or-later

/**
 * usage: Inlined ROUNDS
 *
 * Three loops of the same work, in the proportion 1:2:5, which the compiler inlines into one
 * method. It prints nothing.
 */
public final class Inlined {
    private static volatile long sink;

    private static long one(long value, int count) {
        for (int i = 0; i < count; i++)
            value = value * 31 + (value >>> 7);
        return value;
    }

    private static long two(long value, int count) {
        for (int i = 0; i < count; i++)
            value = value * 31 + (value >>> 7);
        return value;
    }

    private static long five(long value, int count) {
        for (int i = 0; i < count; i++)
            value = value * 31 + (value >>> 7);
        return value;
    }

    private static long all(long value, int unit) {
        return five(two(one(value, unit), 2 * unit), 5 * unit);
    }

    public static void main(String[] arguments) {
        for (int i = Integer.parseInt(arguments[0]); i > 0; i--)
            sink = all(sink | 1, 2000);
    }
}
