/*
 * Ordinary loops, one to a function. compiled.py reads each signature to make the arguments: n is
 * the length, an array has the extent in its brackets, and "index" holds numbers below 256.
 */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* Reductions */

float sum_floats(size_t n, const float x[restrict n])
{
    float sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += x[i];
    return sum;
}

double dot_doubles(size_t n, const double x[restrict n], const double y[restrict n])
{
    double sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

float squared_distance(size_t n, const float x[restrict n], const float y[restrict n])
{
    float sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += (x[i] - y[i]) * (x[i] - y[i]);
    return sum;
}

double absolute_sum(size_t n, const float x[restrict n])
{
    double sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += fabsf(x[i]);
    return sum;
}

float covariance(size_t n, const float x[restrict n], const float y[restrict n])
{
    float sum_x = 0;
    float sum_y = 0;
    float sum_xy = 0;

    for (size_t i = 0; i < n; i++) {
        sum_x += x[i];
        sum_y += y[i];
        sum_xy += x[i] * y[i];
    }
    return sum_xy - sum_x * sum_y / (float)n;
}

double kahan_sum(size_t n, const double x[restrict n])
{
    double sum = 0;
    double lost = 0;

    for (size_t i = 0; i < n; i++) {
        double term = x[i] - lost;
        double next = sum + term;

        lost = (next - sum) - term;
        sum = next;
    }
    return sum;
}

int64_t sum_widened(size_t n, const int32_t x[restrict n])
{
    int64_t sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += x[i];
    return sum;
}

int32_t dot_bytes(size_t n, const uint8_t x[restrict n], const int8_t y[restrict n])
{
    int32_t sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

uint32_t dot_shorts(size_t n, const int16_t x[restrict n], const int16_t y[restrict n])
{
    uint32_t sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += (uint32_t)(x[i] * y[i]);
    return sum;
}

int absolute_differences(size_t n, const uint8_t x[restrict n], const uint8_t y[restrict n])
{
    int sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += abs(x[i] - y[i]);
    return sum;
}

uint64_t squared_error(size_t n, const uint8_t x[restrict n], const uint8_t y[restrict n])
{
    uint64_t sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += (uint32_t)((x[i] - y[i]) * (x[i] - y[i]));
    return sum;
}

int32_t value_range(size_t n, const int32_t x[restrict n])
{
    int32_t least = INT32_MAX;
    int32_t most = INT32_MIN;

    for (size_t i = 0; i < n; i++) {
        least = x[i] < least ? x[i] : least;
        most = x[i] > most ? x[i] : most;
    }
    return most - least;
}

float peak_level(size_t n, const float x[restrict n])
{
    float peak = 0;

    for (size_t i = 0; i < n; i++)
        peak = fabsf(x[i]) > peak ? fabsf(x[i]) : peak;
    return peak;
}

uint64_t largest_word(size_t n, const uint64_t x[restrict n])
{
    uint64_t most = 0;

    for (size_t i = 0; i < n; i++)
        most = x[i] > most ? x[i] : most;
    return most;
}

size_t count_between(size_t n, const int32_t x[restrict n])
{
    size_t count = 0;

    for (size_t i = 0; i < n; i++)
        count += x[i] > -1000 && x[i] < 20000;
    return count;
}

/* Floating-point arithmetic */

void axpy(size_t n, float y[restrict n], const float x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        y[i] += 0.3F * x[i];
}

void triad(size_t n, double out[restrict n], const double x[restrict n], const double y[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] + 3 * y[i];
}

void interpolate(size_t n, float out[restrict n], const float x[restrict n],
                 const float y[restrict n], const float t[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] + t[i] * (y[i] - x[i]);
}

void rotate_plane(size_t n, double x[restrict n], double y[restrict n])
{
    for (size_t i = 0; i < n; i++) {
        double first = x[i];

        x[i] = 0.8 * first + 0.6 * y[i];
        y[i] = 0.8 * y[i] - 0.6 * first;
    }
}

void divide_floats(size_t n, float out[restrict n], const float x[restrict n],
                   const float y[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] / (2 + y[i]);
}

void lorentzian(size_t n, double out[restrict n], const double x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = 1 / (1 + x[i] * x[i]);
}

void magnitude(size_t n, float out[restrict n], const float x[restrict n],
               const float y[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = sqrtf(x[i] * x[i] + y[i] * y[i]);
}

void exponential(size_t n, float out[restrict n], const float x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] =
            1 + x[i] * (1 + x[i] * (0.5F + x[i] * (0.1667F + x[i] * (0.0417F + x[i] * 0.0083F))));
}

void sine(size_t n, double out[restrict n], const double x[restrict n])
{
    for (size_t i = 0; i < n; i++) {
        double square = x[i] * x[i];

        out[i] = x[i] * (1 + square * (-1.0 / 6 + square * (1.0 / 120 - square * (1.0 / 5040))));
    }
}

double horner(size_t n, const double coefficients[restrict n])
{
    double value = 0;

    for (size_t i = 0; i < n; i++)
        value = value * 0.9 + coefficients[i];
    return value;
}

void smoothstep(size_t n, float out[restrict n], const float x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] * x[i] * (3 - 2 * x[i]);
}

void move_particles(size_t n, float position[restrict n], float velocity[restrict n],
                    const float force[restrict n])
{
    for (size_t i = 0; i < n; i++) {
        velocity[i] = 0.99F * velocity[i] + 0.01F * force[i];
        position[i] += 0.01F * velocity[i];
    }
}

void complex_multiply(size_t n, float out[restrict 2 * n], const float x[restrict 2 * n],
                      const float y[restrict 2 * n])
{
    for (size_t i = 0; i < n; i++) {
        out[2 * i] = x[2 * i] * y[2 * i] - x[2 * i + 1] * y[2 * i + 1];
        out[2 * i + 1] = x[2 * i] * y[2 * i + 1] + x[2 * i + 1] * y[2 * i];
    }
}

void power_spectrum(size_t n, float out[restrict n], const float z[restrict 2 * n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = z[2 * i] * z[2 * i] + z[2 * i + 1] * z[2 * i + 1];
}

void butterfly(size_t n, double sums[restrict n], double differences[restrict n],
               const double x[restrict 2 * n])
{
    for (size_t i = 0; i < n; i++) {
        sums[i] = x[2 * i] + x[2 * i + 1];
        differences[i] = 0.7 * (x[2 * i] - x[2 * i + 1]);
    }
}

void plane_distance(size_t n, float out[restrict n], const float points[restrict 3 * n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = 0.6F * points[3 * i] + 0.48F * points[3 * i + 1] + 0.64F * points[3 * i + 2] - 1;
}

/* Stencils and filters */

void second_difference(size_t n, double out[restrict n], const double x[restrict n + 2])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] - 2 * x[i + 1] + x[i + 2];
}

void five_point(size_t n, float out[restrict n], const float above[restrict n + 2],
                const float row[restrict n + 2], const float below[restrict n + 2])
{
    for (size_t i = 0; i < n; i++)
        out[i] = 0.2F * (above[i + 1] + row[i] + row[i + 1] + row[i + 2] + below[i + 1]);
}

void fir_filter(size_t n, float out[restrict n], const float x[restrict n + 4],
                const float taps[restrict 5])
{
    for (size_t i = 0; i < n; i++)
        out[i] = taps[0] * x[i] + taps[1] * x[i + 1] + taps[2] * x[i + 2] + taps[3] * x[i + 3] +
                 taps[4] * x[i + 4];
}

void blur_row(size_t n, uint8_t out[restrict n], const uint8_t x[restrict n + 2])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (uint8_t)((x[i] + 2 * x[i + 1] + x[i + 2] + 2) >> 2);
}

void sobel_row(size_t n, int16_t out[restrict n], const uint8_t above[restrict n + 2],
               const uint8_t below[restrict n + 2])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (int16_t)(above[i] + 2 * above[i + 1] + above[i + 2] - below[i] -
                           2 * below[i + 1] - below[i + 2]);
}

void erode_row(size_t n, uint8_t out[restrict n], const uint8_t x[restrict n + 2])
{
    for (size_t i = 0; i < n; i++) {
        uint8_t least = x[i] < x[i + 1] ? x[i] : x[i + 1];

        out[i] = least < x[i + 2] ? least : x[i + 2];
    }
}

void low_pass(size_t n, float out[restrict n], const float x[restrict n])
{
    float state = 0;

    for (size_t i = 0; i < n; i++) {
        state += 0.1F * (x[i] - state);
        out[i] = state;
    }
}

void biquad(size_t n, float out[restrict n], const float x[restrict n])
{
    float first = 0;
    float second = 0;

    for (size_t i = 0; i < n; i++) {
        out[i] = 0.2F * x[i] + first;
        first = 0.4F * x[i] + 0.37F * out[i] + second;
        second = 0.2F * x[i] - 0.19F * out[i];
    }
}

/* Images and audio */

void rgb_to_grey(size_t n, uint8_t out[restrict n], const uint8_t rgb[restrict 3 * n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (uint8_t)((77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8);
}

void swap_red_blue(size_t n, uint32_t out[restrict n], const uint32_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (x[i] & 0xff00ff00) | (x[i] >> 16 & 0xff) | (x[i] & 0xff) << 16;
}

void pack_rgb565(size_t n, uint16_t out[restrict n], const uint32_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (uint16_t)((x[i] >> 8 & 0xf800) | (x[i] >> 5 & 0x7e0) | (x[i] >> 3 & 0x1f));
}

void alpha_blend(size_t n, uint8_t out[restrict n], const uint8_t x[restrict n],
                 const uint8_t y[restrict n], const uint8_t alpha[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (uint8_t)((x[i] * alpha[i] + y[i] * (255 - alpha[i])) / 255);
}

void average_rows(size_t n, uint8_t out[restrict n], const uint8_t x[restrict n],
                  const uint8_t y[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (uint8_t)((x[i] + y[i] + 1) >> 1);
}

void brighten(size_t n, uint8_t out[restrict n], const uint8_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] > 215 ? 255 : x[i] + 40;
}

void add_residual(size_t n, uint8_t out[restrict n], const uint8_t x[restrict n],
                  const int16_t residual[restrict n])
{
    for (size_t i = 0; i < n; i++) {
        int value = x[i] + (residual[i] >> 7);

        value = value < 0 ? 0 : value;
        out[i] = (uint8_t)(value > 255 ? 255 : value);
    }
}

void halve_row(size_t n, uint8_t out[restrict n], const uint8_t x[restrict 2 * n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (uint8_t)((x[2 * i] + x[2 * i + 1]) / 2);
}

void bytes_to_floats(size_t n, float out[restrict n], const uint8_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (float)x[i] * (1.0F / 255);
}

void floats_to_pcm(size_t n, int16_t out[restrict n], const float x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (int16_t)(x[i] * 32767);
}

void floats_to_doubles(size_t n, double out[restrict n], const float x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i];
}

void counts_to_seconds(size_t n, double out[restrict n], const int64_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (double)x[i] * 1e-9;
}

void mix_pcm(size_t n, int16_t out[restrict n], const int16_t x[restrict n],
             const int16_t y[restrict n])
{
    for (size_t i = 0; i < n; i++) {
        int sum = x[i] + y[i];

        sum = sum < INT16_MIN ? INT16_MIN : sum;
        out[i] = (int16_t)(sum > INT16_MAX ? INT16_MAX : sum);
    }
}

void apply_gain(size_t n, int16_t out[restrict n], const int16_t x[restrict n],
                const int16_t gain[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (int16_t)((x[i] * gain[i] + 0x4000) >> 15);
}

void interleave(size_t n, float out[restrict 2 * n], const float left[restrict n],
                const float right[restrict n])
{
    for (size_t i = 0; i < n; i++) {
        out[2 * i] = left[i];
        out[2 * i + 1] = right[i];
    }
}

void split_channels(size_t n, int16_t left[restrict n], int16_t right[restrict n],
                    const int16_t x[restrict 2 * n])
{
    for (size_t i = 0; i < n; i++) {
        left[i] = x[2 * i];
        right[i] = x[2 * i + 1];
    }
}

/* Hashes, checksums and random numbers */

uint64_t fnv1a(size_t n, const uint8_t x[restrict n])
{
    uint64_t hash = 0xcbf29ce484222325;

    for (size_t i = 0; i < n; i++)
        hash = (hash ^ x[i]) * 0x100000001b3;
    return hash;
}

uint32_t djb2(size_t n, const uint8_t x[restrict n])
{
    uint32_t hash = 5381;

    for (size_t i = 0; i < n; i++)
        hash = hash * 33 + x[i];
    return hash;
}

uint32_t one_at_a_time(size_t n, const uint8_t x[restrict n])
{
    uint32_t hash = 0;

    for (size_t i = 0; i < n; i++) {
        hash += x[i];
        hash += hash << 10;
        hash ^= hash >> 6;
    }
    return hash;
}

uint32_t murmur3(size_t n, const uint32_t x[restrict n])
{
    uint32_t hash = 0;

    for (size_t i = 0; i < n; i++) {
        uint32_t word = x[i] * 0xcc9e2d51;

        hash ^= (word << 15 | word >> 17) * 0x1b873593;
        hash = (hash << 13 | hash >> 19) * 5 + 0xe6546b64;
    }
    return hash;
}

void splitmix(size_t n, uint64_t out[restrict n], const uint64_t x[restrict n])
{
    for (size_t i = 0; i < n; i++) {
        uint64_t word = (x[i] ^ x[i] >> 30) * 0xbf58476d1ce4e5b9;

        word = (word ^ word >> 27) * 0x94d049bb133111eb;
        out[i] = word ^ word >> 31;
    }
}

uint32_t crc32_by_table(size_t n, const uint8_t x[restrict n], const uint32_t table[restrict 256])
{
    uint32_t crc = UINT32_MAX;

    for (size_t i = 0; i < n; i++)
        crc = table[(crc ^ x[i]) & 0xff] ^ crc >> 8;
    return crc;
}

uint32_t fletcher(size_t n, const uint16_t x[restrict n])
{
    uint32_t low = 0;
    uint32_t high = 0;

    for (size_t i = 0; i < n; i++) {
        low += x[i];
        high += low;
    }
    return high << 16 ^ low;
}

uint32_t internet_checksum(size_t n, const uint16_t x[restrict n])
{
    uint32_t sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += x[i];
    return sum;
}

void xorshift(size_t n, uint64_t out[restrict n])
{
    uint64_t state = 88172645463325252;

    for (size_t i = 0; i < n; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        out[i] = state;
    }
}

void white_noise(size_t n, float out[restrict n])
{
    uint32_t state = 1;

    for (size_t i = 0; i < n; i++) {
        state = state * 1664525 + 1013904223;
        out[i] = (float)(state >> 8) * 0x1p-24F;
    }
}

/* Text */

size_t count_lines(size_t n, const char text[restrict n])
{
    size_t count = 0;

    for (size_t i = 0; i < n; i++)
        count += text[i] == '\n';
    return count;
}

uint32_t count_words(size_t n, const char text[restrict n + 1])
{
    uint32_t count = 0;

    for (size_t i = 0; i < n; i++)
        count += (text[i] == ' ') & (text[i + 1] != ' ');
    return count;
}

uint32_t count_code_points(size_t n, const uint8_t text[restrict n])
{
    uint32_t count = 0;

    for (size_t i = 0; i < n; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

void lower_case(size_t n, char out[restrict n], const char text[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] + 32 : text[i]);
}

size_t strip_spaces(size_t n, char out[restrict n], const char text[restrict n])
{
    size_t length = 0;

    for (size_t i = 0; i < n; i++) {
        out[length] = text[i];
        length += text[i] != ' ';
    }
    return length;
}

uint64_t parse_digits(size_t n, const char text[restrict n])
{
    uint64_t value = 0;

    for (size_t i = 0; i < n; i++)
        value = value * 10 + (text[i] & 15);
    return value;
}

void to_hex(size_t n, char out[restrict 2 * n], const uint8_t x[restrict n])
{
    for (size_t i = 0; i < n; i++) {
        out[2 * i] = "0123456789abcdef"[x[i] >> 4];
        out[2 * i + 1] = "0123456789abcdef"[x[i] & 15];
    }
}

uint8_t compare_secrets(size_t n, const uint8_t x[restrict n], const uint8_t y[restrict n])
{
    uint8_t difference = 0;

    for (size_t i = 0; i < n; i++)
        difference |= x[i] ^ y[i];
    return difference;
}

/* Tables and strides */

void histogram(size_t n, uint32_t bins[restrict 256], const uint8_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        bins[x[i]]++;
}

void translate(size_t n, uint8_t out[restrict n], const uint8_t x[restrict n],
               const uint8_t table[restrict 256])
{
    for (size_t i = 0; i < n; i++)
        out[i] = table[x[i]];
}

void gather(size_t n, float out[restrict n], const uint32_t index[restrict n],
            const float table[restrict 256])
{
    for (size_t i = 0; i < n; i++)
        out[i] = table[index[i]];
}

double sparse_dot(size_t n, const double x[restrict n], const uint32_t index[restrict n],
                  const double table[restrict 256])
{
    double sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += x[i] * table[index[i]];
    return sum;
}

void scatter(size_t n, uint32_t table[restrict 256], const uint32_t index[restrict n],
             const uint32_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        table[index[i]] = x[i];
}

uint32_t follow_links(size_t n, const uint32_t index[restrict 256])
{
    uint32_t node = 0;

    for (size_t i = 0; i < n; i++)
        node = index[node];
    return node;
}

int32_t sum_field(size_t n, const int32_t records[restrict 4 * n])
{
    int32_t sum = 0;

    for (size_t i = 0; i < n; i++)
        sum += records[4 * i + 1];
    return sum;
}

void copy_column(size_t n, float out[restrict n], const float matrix[restrict 5 * n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = matrix[5 * i];
}

void reverse(size_t n, uint32_t out[restrict n], const uint32_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[n - 1 - i];
}

/* Recurrences */

void prefix_sum(size_t n, uint32_t out[restrict n], const uint32_t x[restrict n])
{
    uint32_t sum = 0;

    for (size_t i = 0; i < n; i++) {
        sum += x[i];
        out[i] = sum;
    }
}

void delta_encode(size_t n, uint32_t out[restrict n], const uint32_t x[restrict n + 1])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i + 1] - x[i];
}

void unfilter_row(size_t n, uint8_t row[restrict n + 3], const uint8_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        row[i + 3] = row[i] + x[i];
}

int32_t best_run(size_t n, const int32_t x[restrict n])
{
    int32_t best = 0;
    int32_t run = 0;

    for (size_t i = 0; i < n; i++) {
        run = run + x[i] > 0 ? run + x[i] : 0;
        best = run > best ? run : best;
    }
    return best;
}

uint64_t multiply_limbs(size_t n, uint32_t out[restrict n], const uint32_t x[restrict n],
                        uint32_t factor)
{
    uint64_t carry = 0;

    for (size_t i = 0; i < n; i++) {
        carry += (uint64_t)x[i] * factor;
        out[i] = (uint32_t)carry;
        carry >>= 32;
    }
    return carry;
}

/* Selects */

void relu(size_t n, float out[restrict n], const float x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] > 0 ? x[i] : 0;
}

void clamp_integers(size_t n, int32_t out[restrict n], const int32_t x[restrict n])
{
    for (size_t i = 0; i < n; i++) {
        int32_t value = x[i] < -5000 ? -5000 : x[i];

        out[i] = value > 5000 ? 5000 : value;
    }
}

void threshold(size_t n, uint8_t out[restrict n], const float x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] > 0.25F;
}

void sort_pairs(size_t n, int32_t low[restrict n], int32_t high[restrict n],
                const int32_t x[restrict n], const int32_t y[restrict n])
{
    for (size_t i = 0; i < n; i++) {
        low[i] = x[i] < y[i] ? x[i] : y[i];
        high[i] = x[i] < y[i] ? y[i] : x[i];
    }
}

void store_if_greater(size_t n, float out[restrict n], const float x[restrict n],
                      const float y[restrict n])
{
    for (size_t i = 0; i < n; i++)
        if (x[i] > y[i])
            out[i] = x[i];
}

/* Bits and division */

uint64_t hamming_distance(size_t n, const uint64_t x[restrict n], const uint64_t y[restrict n])
{
    uint64_t count = 0;

    for (size_t i = 0; i < n; i++)
        count += __builtin_popcountll(x[i] ^ y[i]);
    return count;
}

void bit_lengths(size_t n, uint8_t out[restrict n], const uint32_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (uint8_t)(32 - __builtin_clz(x[i] | 1));
}

void swap_bytes(size_t n, uint32_t out[restrict n], const uint32_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = __builtin_bswap32(x[i]);
}

void zigzag(size_t n, uint32_t out[restrict n], const int32_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = (uint32_t)x[i] << 1 ^ (uint32_t)(x[i] >> 31);
}

void spread_bits(size_t n, uint32_t out[restrict n], const uint16_t x[restrict n])
{
    for (size_t i = 0; i < n; i++) {
        uint32_t word = (x[i] | (uint32_t)x[i] << 8) & 0x00ff00ff;

        word = (word | word << 4) & 0x0f0f0f0f;
        word = (word | word << 2) & 0x33333333;
        out[i] = (word | word << 1) & 0x55555555;
    }
}

uint64_t test_bits(size_t n, const uint32_t index[restrict n], const uint64_t set[restrict 4])
{
    uint64_t count = 0;

    for (size_t i = 0; i < n; i++)
        count += set[index[i] / 64] >> index[i] % 64 & 1;
    return count;
}

void divide_by_ten(size_t n, int32_t out[restrict n], const int32_t x[restrict n])
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] / 10;
}

void bucket_numbers(size_t n, uint32_t out[restrict n], const uint32_t x[restrict n],
                    uint32_t buckets)
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] % buckets;
}

uint64_t modular_product(size_t n, const uint32_t x[restrict n])
{
    uint64_t product = 1;

    for (size_t i = 0; i < n; i++)
        product = product * (x[i] | 1) % 1000000007;
    return product;
}
