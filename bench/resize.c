/* What a user of the stb libraries does: scale a picture, save it as JPEG and PNG, and load it. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>

enum { WIDTH = 1203, HEIGHT = 801, CHANNELS = 3, SMALLER = 2, QUALITY = 90 };

static unsigned char picture[HEIGHT * WIDTH * CHANNELS], scaled[sizeof picture],
    file[sizeof picture];

static void append(void *used, void *data, int size)
{
    memcpy(file + *(int *)used, data, (size_t)size);
    *(int *)used += size;
}

/* Returns a checksum. */
unsigned work(void);
unsigned work(void)
{
    int width = WIDTH / SMALLER;
    int height = HEIGHT / SMALLER;
    unsigned sum = 0;

    for (size_t i = 0; i < sizeof picture; i++)
        picture[i] = (unsigned char)(i / 7 % 191 + i * i % 13);
    stbir_resize_uint8(picture, WIDTH, HEIGHT, 0, scaled, width, height, 0, CHANNELS);
    for (int is_png = 0; is_png < 2; is_png++) {
        int used = 0;

        if (is_png)
            stbi_write_png_to_func(append, &used, width, height, CHANNELS, scaled, 0);
        else
            stbi_write_jpg_to_func(append, &used, width, height, CHANNELS, scaled, QUALITY);

        unsigned char *loaded = stbi_load_from_memory(file, used, &width, &height, NULL, CHANNELS);
        for (int i = 0; loaded && i < width * height * CHANNELS; i++)
            sum += loaded[i];
        stbi_image_free(loaded);
    }
    return sum;
}
