// An Uno in simavr, with every sensor wired to it.
//
//   uno_board FIRMWARE.elf < scene > lines
//
// Each line of the scene lasts 4 ms, and gives: the millivolts on A0, A1 and A2; whether a lead is
// off; whether the I²C chips are plugged in; red and infrared; x, y and z in counts; and a byte that
// the cuff sends, or 0. For each, one line is written: what the UART sent meanwhile, in hex.

#include <simavr/avr_adc.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_twi.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdio.h>
#include <string.h>

enum { HZ = 16000000, STEP = HZ / 250, BIT = HZ / 9600, QUEUE = 32 };

typedef struct {
  uint8_t address, data, registers[256], queue[QUEUE][6];
  int written, taken;
} chip_t;

static avr_t *avr;
static chip_t finger = {0x57, 0x07}, motion = {0x53, 0x32}, *selected;
static int plugged, pointer, pointing, offset, cuff_bits;

static void power_up(chip_t *chip, int id_register, int id) {
  memset(chip->registers, 0, sizeof chip->registers);
  chip->registers[id_register] = id;
  chip->written = chip->taken = 0;
}

static void enqueue(chip_t *chip, const uint8_t *sample) {
  memcpy(chip->queue[chip->written++ % QUEUE], sample, 6);
  if (chip->written - chip->taken >= QUEUE) chip->taken++;
}

static uint8_t read_next(chip_t *chip) {
  if (pointer == chip->data) {
    uint8_t byte = chip->queue[chip->taken % QUEUE][offset];
    if (++offset == 6) offset = 0, chip->taken++;
    return byte;
  }
  finger.registers[0x04] = finger.written % QUEUE;
  finger.registers[0x06] = finger.taken % QUEUE;
  motion.registers[0x39] = motion.written - motion.taken;
  return chip->registers[pointer++ & 255];
}

static void on_bus(avr_irq_t *irq, uint32_t value, void *reply) {
  avr_twi_msg_t message = ((avr_twi_msg_irq_t){.u.v = value}).u.twi;
  if (message.msg & TWI_COND_STOP) selected = NULL;
  if (message.msg & TWI_COND_START) {
    int address = plugged ? message.addr >> 1 : 0;
    selected = address == finger.address ? &finger : address == motion.address ? &motion : NULL;
    pointing = 1, offset = 0;
  }
  if (!selected) return;
  if (message.msg & (TWI_COND_START | TWI_COND_WRITE))
    avr_raise_irq(reply, avr_twi_irq_msg(TWI_COND_ACK, message.addr, 1));
  if (message.msg & TWI_COND_WRITE) {
    if (pointing) pointer = message.data;
    else selected->registers[pointer++ & 255] = message.data;
    pointing = 0;
  }
  if (message.msg & TWI_COND_READ)
    avr_raise_irq(reply, avr_twi_irq_msg(TWI_COND_READ, message.addr, read_next(selected)));
}

static avr_irq_t *port_b(int bit) { return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), bit); }

static avr_cycle_count_t send_cuff_bit(avr_t *avr, avr_cycle_count_t when, void *unused) {
  avr_raise_irq(port_b(0), cuff_bits & 1);
  return (cuff_bits >>= 1) ? when + BIT : 0;
}

static void on_uart(avr_irq_t *irq, uint32_t byte, void *unused) { printf("%02x", byte); }

static void never_wait(avr_t *avr, avr_cycle_count_t cycles) {}

static void say_nothing(avr_t *avr, int level, const char *format, va_list arguments) {}

int main(int count, char **arguments) {
  elf_firmware_t firmware = {0};
  uint32_t uart_flags = 0;
  avr_global_logger_set(say_nothing);
  if (count != 2 || elf_read_firmware(arguments[1], &firmware)) return 2;
  avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  avr->frequency = HZ, avr->vcc = avr->avcc = 5000, avr->aref = 3300, avr->sleep = never_wait;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &uart_flags);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_uart, 0);
  avr_irq_t *bus = avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), 0);
  avr_irq_register_notify(bus + TWI_IRQ_OUTPUT, on_bus, bus + TWI_IRQ_INPUT);
  avr_raise_irq(port_b(0), 1);

  int mv[3], off, red, ir, x, y, z, cuff;
  for (long step = 1; scanf("%d%d%d%d%d%d%d%d%d%d%d", mv, mv + 1, mv + 2, &off, &plugged, &red, &ir,
                            &x, &y, &z, &cuff) == 11; step++) {
    for (int i = 0; i < 3; i++) avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, i), mv[i]);
    avr_raise_irq(port_b(2), off);
    avr_raise_irq(port_b(3), 0);
    if (step == 1 || !plugged) power_up(&finger, 0xFF, 0x15), power_up(&motion, 0x00, 0xE5);
    // Each chip samples at the rate that its registers ask for, and only once it is turned on.
    int finger_hz = (50 << (finger.registers[0x0A] >> 2 & 7)) >> (finger.registers[0x08] >> 5);
    int motion_hz = 3200 >> (15 - (motion.registers[0x2C] & 15));
    if (finger.registers[0x09] == 3 && step * finger_hz % 250 < finger_hz)
      enqueue(&finger, (uint8_t[]){red >> 16, red >> 8, red, ir >> 16, ir >> 8, ir});
    if (motion.registers[0x2D] == 8 && step * motion_hz % 250 < motion_hz)
      enqueue(&motion, (uint8_t[]){x, x >> 8, y, y >> 8, z, z >> 8});
    if (cuff) {
      cuff_bits = 1 << 9 | cuff << 1;
      avr_cycle_timer_register(avr, 1 + step * 7919 % (STEP / 2), send_cuff_bit, NULL);
    }
    while (avr->cycle < step * STEP)
      if (avr_run(avr) >= cpu_Done) return 1;
    putchar('\n');
  }
  return 0;
}
